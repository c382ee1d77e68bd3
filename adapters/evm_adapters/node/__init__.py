"""The unattended DICOM node."""
