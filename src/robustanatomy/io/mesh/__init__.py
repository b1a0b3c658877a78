"""Mesh files go in and surfaces come out, or the reverse."""
