"""Stage two: from the job table to costs."""
