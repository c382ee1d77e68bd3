"""Opens and encodes video through FFmpeg, for sources, DICOM objects and reports alike."""
