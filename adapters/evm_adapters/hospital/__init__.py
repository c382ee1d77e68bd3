"""The workspace that keeps patients' records, and its two doors: the node and the workstation."""
