"""The catalogue's one exception, and wording that its messages share."""

import difflib
from collections.abc import Iterable


class PriceError(Exception):
    """Prices could not be read. The message names the cause and the fix."""


def nearest_regions(region: str, known: Iterable[str]) -> str:
    names = sorted(known)
    if near := difflib.get_close_matches(region.lower(), names):
        return f"Nearest: {', '.join(near)}."
    return f"Known regions: {', '.join(names) or 'none'}."
