"""Slurm: sacct in its forms, the job completion log, and #SBATCH directives."""
