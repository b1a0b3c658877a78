"""A displacement goes in; strain, and carried pictures, labels and points come out."""
