# The library goes beside the modules, where Slicer finds it without an installation.
robustanatomy_ship(RobustAnatomyLibrary)
