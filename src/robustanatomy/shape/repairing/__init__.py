"""Cases go in; their ranking by suspicion, and corrected label maps and meshes come out."""
