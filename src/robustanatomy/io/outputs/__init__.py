"""Results go in; tables and sequences come out, in a folder that remembers what it wrote."""
