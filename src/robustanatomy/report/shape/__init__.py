"""A repair, an evaluation or a segmentation goes in; its page comes out."""
