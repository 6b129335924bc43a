"""The replay against a real Slurm that powers nodes up and down. See docs/validation.md."""
