"""From rented instances to hourly usage, and the commitments that cover it."""
