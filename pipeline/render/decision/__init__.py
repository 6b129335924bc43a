"""What `decide` shows: its brief, its sections and its workbook."""
