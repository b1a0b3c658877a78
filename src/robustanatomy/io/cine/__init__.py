"""A file or folder of any clip format goes in; a grey Cine, or labels on its pixels, comes out."""
