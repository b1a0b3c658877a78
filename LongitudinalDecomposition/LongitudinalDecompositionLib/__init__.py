"""The parts of the LongitudinalDecomposition module. Work.py is imported outside Slicer, so nothing is here."""
