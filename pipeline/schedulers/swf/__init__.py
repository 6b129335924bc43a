"""The Standard Workload Format of published traces."""
