"""From the bytes of a chunk to columns of text, numbers and times."""
