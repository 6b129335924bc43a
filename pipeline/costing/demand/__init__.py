"""The work to be run: which jobs, over which period, needing what."""
