"""The part of the ClassAd language in which sizes are asked for. An expression can only compute a value.

It may use the job's attributes, arithmetic, comparisons, conditions, ifThenElse, isUndefined, min, max,
int, real, floor, ceiling, round, pow and quantize, in up to 2,000 characters.
"""

import functools
import math
import operator
import re
from collections.abc import Callable
from typing import Any

MAX_CHARACTERS = 2000

Ad = Callable[[str], str | None]  # gives an attribute's text, by its name in lower case
Tree = tuple[Any, ...]  # an operator or function, then its operands

_TOKEN = re.compile(r'\d+\.?\d*(?:e[-+]?\d+)?|[\w.]+|"[^"]*"|=[?!]=|[<>=!]=|&&|\|\||\?:|\S')
_CONSTANTS = {"true": True, "false": False, "undefined": None}
_LOOSEST_FIRST = ("? ?:", "||", "&&", "== != =?= =!= is isnt", "< <= > >=", "+ -", "* / %")
_BINDING = {sign: level for level, signs in enumerate(_LOOSEST_FIRST, 1) for sign in signs.split()}


def number(ad: Ad, name: str) -> float:
    """An attribute's value: NaN if it is undefined, and infinity if it is an error or beyond this module."""

    @functools.cache
    def attribute(name: str) -> Any:
        if name.startswith("target."):
            raise LookupError("the machine's attributes are not known")
        text = ad(name.removeprefix("my."))
        return None if text is None else _evaluate(_parse(text), attribute)

    try:
        value = attribute(name.lower())
        return math.nan if value is None else float(+value)
    except ArithmeticError, LookupError, RecursionError, TypeError, ValueError:
        return math.inf


@functools.lru_cache(maxsize=2**12)
def _parse(text: str) -> Tree:
    if len(text) > MAX_CHARACTERS:
        raise ValueError("too long")
    tokens = ["", *reversed(_TOKEN.findall(text.lower()))]

    def taken(token: str) -> bool:
        return tokens[-1] == token and tokens.pop() == token

    def listed(closing: str) -> list[Tree]:
        items = [expression(0)]
        while taken(","):
            items.append(expression(0))
        if not taken(closing):
            raise ValueError(f"no {closing}")
        return items

    def before(closing: str) -> Tree:
        (tree,) = listed(closing)
        return tree

    def operand() -> Tree:
        token = tokens.pop()
        if token == "(":
            return before(")")
        if token == "{":
            return ("{", *listed("}"))
        if token in ("-", "+", "!"):
            return ("==" if token == "!" else token, ("#value", 0), expression(_BINDING["*"]))
        if token in _CONSTANTS or token[0] == '"':
            return ("#value", _CONSTANTS.get(token, token[1:-1]))
        if token[0].isalpha() or token[0] == "_":
            return (token, *listed(")")) if taken("(") else ("#name", token)
        return ("#value", int(token) if token.isdigit() else float(token))

    def expression(outer: int) -> Tree:
        tree = operand()
        while (binding := _BINDING.get(tokens[-1], 0)) > outer:
            sign = tokens.pop()
            tree = (
                (sign, tree, before(":"), expression(0)) if sign == "?" else (sign, tree, expression(binding))
            )
        return tree

    return before("")


def _evaluate(tree: Tree, attribute: Callable[[str], Any]) -> Any:
    """None is undefined. An error is an exception, so a branch that is not taken must not be evaluated."""
    name, *operands = tree
    if name in ("#value", "#name"):
        return operands[0] if name == "#value" else attribute(operands[0])
    values = (_evaluate(each, attribute) for each in operands)
    if name in ("?", "ifthenelse"):
        condition = next(values)
        return None if condition is None else _evaluate(operands[1 if +condition else 2], attribute)
    if name == "?:":
        return next((value for value in values if value is not None), None)
    if name in ("&&", "||"):
        decisive, result = name == "||", []
        for value in values:
            if value is not None and bool(+value) == decisive:
                return decisive
            result.append(value)
        return None if None in result else not decisive
    if name in _TAKE_UNDEFINED:
        return _TAKE_UNDEFINED[name](*values)
    function, arguments = _FUNCTIONS[name], list(values)
    value = None if None in arguments else function(*arguments)
    if value is not None and not abs(value) < 2**63:
        raise OverflowError
    return value


def _quantize(amount: float, steps: float | list[float]) -> float:
    """The first step that is enough, or else a multiple of the last."""
    steps = steps if isinstance(steps, list) else [steps]
    return next((step for step in steps[:-1] if step >= amount), math.ceil(amount / steps[-1]) * steps[-1])


def _divide(one: float, other: float) -> float:
    return one / other if isinstance(one + other, float) else int(one / other)


def _power(base: float, power: float) -> float:
    value = math.pow(base, power)
    return value if isinstance(base + power, float) or power < 0 else int(value)


def _same(one: object, other: object) -> bool:
    return type(one) is type(other) and one == other


_TAKE_UNDEFINED: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("=?=", "is"), _same),
    **dict.fromkeys(("=!=", "isnt"), lambda one, other: not _same(one, other)),
    "isundefined": lambda value: value is None,
    "{": lambda *items: [+each for each in items if each is not None],
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": lambda one, other: +one * +other, "/": _divide,
    "%": lambda one, other: one - other * int(one / other),
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "max": lambda items: max(items, default=None), "min": lambda items: min(items, default=None),
    "int": int, "real": float, "floor": math.floor, "ceiling": math.ceil, "round": round, "quantize": _quantize,
    "pow": _power,
}  # fmt: skip
