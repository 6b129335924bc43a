"""What is beyond the evaluator. test_real_pool.py compares its values with HTCondor's."""

import math

import pytest

from pipeline.schedulers.htcondor.classad import number


@pytest.mark.parametrize(
    "text",
    [
        "", "1 +", "(1", "1 2", "1 / 0", '"8"', '"x" * 999999999999', "a", "TARGET.Memory", "time()", "1e999",
        "pow(9, pow(9, 9))", '__import__("os").getpid()', "(" * 900 + "1" + ")" * 900, "1+" * 5000 + "1",
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_an_error_is_unreadable(text):
    assert number({"a": text}.get, "A") == math.inf


def test_an_attribute_is_worked_out_once():
    ad = {f"a{n}": f"a{n + 1} + a{n + 1}" for n in range(50)} | {"a50": "1"}
    assert number(ad.get, "a0") == 2**50
