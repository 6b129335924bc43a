"""The currency in which amounts are written.

Amounts are plain numbers, already converted. Each function that turns a result into words or a file takes the
currency from that result, so nothing depends on the thread or the process that priced it.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Any other is written by its code, so "$" always means US dollars.
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}
_NAMES = {"USD": "US dollars", "EUR": "euros", "GBP": "pounds sterling"}
_code = ContextVar("currency", default="USD")


def symbol() -> str:
    """What stands before an amount."""
    return _SYMBOLS.get(_code.get(), f"{_code.get()}\N{NO-BREAK SPACE}")


def currency_name() -> str:
    return _NAMES.get(_code.get(), _code.get())


@contextmanager
def written_in(code: str) -> Iterator[None]:
    token = _code.set(code)
    try:
        yield
    finally:
        _code.reset(token)


def in_its_currency[**Arguments, Result](
    render: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """For a function of a result or a config: the first argument with a `currency` decides."""

    @functools.wraps(render)
    def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        codes = (getattr(each, "currency", None) for each in (*args, *kwargs.values()))
        with written_in(next(filter(None, codes))):
            return render(*args, **kwargs)

    return wrapped
