"""Corresponding points go in; they come out with their damage flagged and filled in from the other shapes."""
