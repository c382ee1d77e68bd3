"""What pages and videos for people share: the page frame, charts, markers and the video encoder."""
