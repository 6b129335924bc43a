"""How numbers are written."""

import pytest

from pipeline.render.content import text


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (text.money, 1234567.8, "$1,234,568"),
        (text.money, 12.345678, "$12.35"),
        (text.money, 0.00041, "$0.00041"),
        (text.money, -250, f"{text.MINUS}$250"),
        (text.money, -1e-12, "$0"),
        (text.about, 1234567.8, "$1.23 million"),
        (text.money, 0.0123, "$0.0123"),
        (text.rate, 40.111, "$40.11"),
        (text.about, 999_700, "$1 million"),
        (text.about, 86_449, "$86,400"),
        (text.share, 0.00001, "<0.1%"),
        (text.share, 0.99999, ">99.9%"),
        (text.share, 0.996, "99.6%"),
        (text.share, 0.25, "25%"),
        (text.change, -0.097, f"{text.MINUS}9.7%"),
        (text.duration, 5400, "1.5 hours"),
        (text.duration, 60, "1 minute"),
    ],
)
def test_numbers_as_people_read_them(write, value, expected):
    assert write(value) == expected
