"""Frames go in; the fold-free displacement of a reference frame onto each of them comes out."""
