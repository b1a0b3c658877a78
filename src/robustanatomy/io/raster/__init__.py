"""NIfTI, NRRD and MetaImage files go in and scans and label maps come out, or the reverse."""
