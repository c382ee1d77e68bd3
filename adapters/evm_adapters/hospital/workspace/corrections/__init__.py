"""What puts a record right: a person's corrections, and the rejection notes of a PACS."""
