"""Scans around an organ go in; what it looks like comes out, as a network for each scale."""
