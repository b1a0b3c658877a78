"""A displacement goes in and its Beltrami coefficient comes out, or the reverse; with the published split."""
