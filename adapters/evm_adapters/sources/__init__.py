"""Frame sources, one a file. Every source is imported to open anything, so heavy imports wait until `open`."""
