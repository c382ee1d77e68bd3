"""What pages and videos for people share: the page frame, charts and markers."""
