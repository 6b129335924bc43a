"""Torque and PBS Pro: accounting logs, qstat, and #PBS directives."""
