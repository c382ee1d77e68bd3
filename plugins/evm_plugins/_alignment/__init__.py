"""Aligning two pictures of soft tissue: shared by the `dense` locator and the `flow` tracker."""
