"""Altair Accelerator."""
