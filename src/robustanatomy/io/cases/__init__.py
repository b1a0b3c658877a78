"""Paths, folders and lists go in; named cases with their files come out."""
