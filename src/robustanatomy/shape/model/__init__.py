"""Corresponding points go in; a mean, its modes, and measures of how good they are come out."""
