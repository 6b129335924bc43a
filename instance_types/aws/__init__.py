"""Fetching prices from AWS: its public offer files and its API."""
