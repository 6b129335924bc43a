"""The forms, other than CSV, in which a job table is stored."""
