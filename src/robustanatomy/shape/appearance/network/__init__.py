"""A view of a scan goes in; the probability of each part at each voxel comes out."""
