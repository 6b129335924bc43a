"""The log that each scheduler would write for the synthetic workload. Tests use these too."""
