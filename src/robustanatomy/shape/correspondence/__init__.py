"""Cases go in; surfaces with the same anatomy at the same point come out."""
