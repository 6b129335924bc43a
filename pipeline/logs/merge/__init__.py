"""What needs all chunks at once: copies, parts of one job, and the size of hosts."""
