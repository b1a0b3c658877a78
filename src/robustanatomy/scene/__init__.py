"""What both modules share inside 3D Slicer. Only child.py and jobs.py work outside it."""
