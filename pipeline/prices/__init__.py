"""The prices that a run uses, and the price files that users keep."""

from pipeline.prices.loading import load_prices

__all__ = ["load_prices"]
