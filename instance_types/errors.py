class PriceError(Exception):
    """Prices could not be read. The message names the cause and the fix."""
