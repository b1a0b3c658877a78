"""A registration goes in; normal motion, cycles and events come out."""
