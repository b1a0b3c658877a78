"""The parts of the RobustKernelSSM module. Work.py is imported outside Slicer, so nothing is here."""
