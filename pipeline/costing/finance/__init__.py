"""Lines of money, for the cloud and for owning."""
