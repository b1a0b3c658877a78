"""MRML nodes go in and the library's arrays come out, or the reverse: what both Slicer modules share."""
