"""What the outputs say: sentences, tables and charts, in no particular medium."""
