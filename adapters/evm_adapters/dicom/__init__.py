"""Writes DICOM: reports, key objects, marks, wrapped evidence and de-identified exports."""
