"""The loops over bytes. Each takes a buffer and spans in it, and fills arrays that its caller made.

They allocate nothing and use no Numba strings or array expressions, which keeps compilation short.
Indices into the buffer are unsigned, so that Numba leaves out its test for negative ones.
"""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from pipeline.jit import kernel

Array = NDArray[Any]

KEY_SLOTS = 1024
_QUOTE, _APOSTROPHE, _PLUS, _MINUS, _DOT, _ZERO, _COLON, _EQUALS = b"\"'+-.0:="
_BLANK, _LOWER_A, _LOWER_E, _LOWER_Z = b" aez"
_LOWER = 32  # the bit that makes a letter lower case


@kernel
def separators(data: Array, start: Array, end: Array, separator: int, bounds: Array, first: Array) -> None:
    """List for each span, from `bounds[first[row]]` on: the byte before it, its separators, and its end."""
    found = uint64(0)
    for row in range(len(start)):
        first[row] = found
        bounds[found] = start[row] - 1
        found += uint64(1)
        for at in range(uint64(start[row]), uint64(end[row])):
            bounds[found] = at
            found += uint64(data[at] == separator)
        bounds[found] = end[row]
        found += uint64(1)
    first[len(start)] = found


@kernel
def blanks(data: Array, start: Array, end: Array, bounds: Array, first: Array, unclosed: Array) -> None:
    """As `separators`, for runs of blanks outside double quotes."""
    found = uint64(0)
    for row in range(len(start)):
        first[row] = found
        bounds[found] = start[row] - 1
        found += uint64(1)
        outside, in_word = True, False
        for at in range(uint64(start[row]), uint64(end[row])):
            outside ^= data[at] == _QUOTE
            blank = data[at] == _BLANK
            bounds[found] = at
            found += uint64(blank & outside & in_word)
            in_word = not blank
        bounds[found] = end[row]
        found += uint64(1)
        unclosed[row] = not outside
    first[len(start)] = found


@kernel
def pairs(
    data: Array, start: Array, end: Array, separator: int, keys: Array, slots: Array, spans: Array
) -> None:
    """Find the values of `key=value` items. `keys` is a hash table, and `slots` gives each key's plane."""
    for row in range(len(start)):
        at, stop, plane = start[row], end[row], -1
        while at < stop:
            code = 0
            while at < stop and data[uint64(at)] != _EQUALS and data[uint64(at)] != separator:
                code = code * 31 + (data[uint64(at)] | _LOWER)
                at += 1
            if at < stop and data[uint64(at)] == _EQUALS:
                slot = code & (KEY_SLOTS - 1)
                while slots[slot] >= 0 and keys[slot] != code:
                    slot = (slot + 1) & (KEY_SLOTS - 1)
                plane = slots[slot]
                at += 1
                if plane >= 0:
                    spans[plane, 0, row] = at
                if at < stop and (data[at] == _QUOTE or data[at] == _APOSTROPHE):
                    close = at + 1
                    while close < stop and data[close] != data[at]:
                        close += 1
                    if close + 1 == stop or (close < stop and data[close + 1] == separator):
                        at = close
                while at < stop and data[uint64(at)] != separator:
                    at += 1
            if plane >= 0:  # an item without "=" continues the value before it
                spans[plane, 1, row] = at
            at += 1


@kernel
def trim(data: Array, start: Array, end: Array, unwanted: Array) -> None:
    for row in range(len(start)):
        while start[row] < end[row] and unwanted[data[start[row]]]:
            start[row] += 1
        while start[row] < end[row] and unwanted[data[end[row] - 1]]:
            end[row] -= 1


@kernel
def find(data: Array, start: Array, end: Array, byte: int, found: Array) -> None:
    """The first position of `byte`, or the span's end."""
    for row in range(len(start)):
        at = start[row]
        while at < end[row] and data[uint64(at)] != byte:
            at += 1
        found[row] = at


@kernel
def gather(data: Array, start: Array, offsets: Array, packed: Array) -> None:
    for row in range(len(start)):
        source, target = uint64(start[row]), uint64(offsets[row])
        for step in range(uint64(offsets[row + 1] - offsets[row])):
            packed[target + step] = data[source + step]


@kernel
def hashes(data: Array, start: Array, end: Array, codes: Array) -> None:
    """64-bit FNV-1a."""
    for row in range(len(start)):
        code = uint64(0xCBF29CE484222325)
        for at in range(uint64(start[row]), uint64(end[row])):
            code = (code ^ uint64(data[at])) * uint64(0x100000001B3)
        codes[row] = code


@kernel
def numbers(data: Array, start: Array, end: Array, values: Array, rest: Array) -> None:
    """Read a leading decimal number, or NaN; `rest` is the position after it."""
    for row in range(len(start)):
        at, stop = start[row], end[row]
        value, divisor, digits, point = 0.0, 1.0, 0, False
        if at < stop and data[at] == _MINUS:
            divisor = -1.0
            at += 1
        while at < stop:
            digit = data[uint64(at)] - _ZERO
            if 0 <= digit <= 9:
                value = value * 10 + digit
                digits += 1
                if point:
                    divisor *= 10
            elif digit == _DOT - _ZERO and not point:
                point = True
            else:
                break
            at += 1
        if at + 4 == stop and data[at] | _LOWER == _LOWER_E:  # as printf writes it: 1.5e+06
            tens, ones = data[at + 2] - _ZERO, data[at + 3] - _ZERO
            if (data[at + 1] == _PLUS or data[at + 1] == _MINUS) and 0 <= tens <= 9 and 0 <= ones <= 9:
                value *= 10.0 ** float((tens * 10 + ones) * (1 if data[at + 1] == _PLUS else -1))
                at = stop
        values[row] = value / divisor if digits else np.nan
        rest[row] = at if digits else start[row]


@kernel
def durations(data: Array, start: Array, end: Array, seconds: Array) -> None:
    """Read `[[[D-]H:]M:]S[.fff]`. Empty text or a word is NaN, anything else infinity."""
    for row in range(len(start)):
        days, total, part, divisor, colons, digits = 0.0, 0.0, 0.0, 1.0, 0, 0
        point, dash, good = False, False, True
        for at in range(uint64(start[row]), uint64(end[row])):
            digit = data[at] - _ZERO
            if 0 <= digit <= 9:
                part = part * 10 + digit
                digits += 1
                if point:
                    divisor *= 10
            elif data[at] == _COLON and digits and not point:
                total, part, digits = (total + part) * 60, 0.0, 0
                colons += 1
            elif data[at] == _MINUS and digits and not (colons or point or dash):
                days, part, digits, dash = part, 0.0, 0, True
            elif data[at] == _DOT and not point:
                point = True
            else:
                good = False
        if start[row] == end[row] or _LOWER_A <= data[start[row]] | _LOWER <= _LOWER_Z:
            seconds[row] = np.nan
        elif good and digits and (colons == 2 or (colons < 2 and not dash)):
            seconds[row] = days * 86_400 + total + part / divisor
        else:
            seconds[row] = np.inf


@kernel
def digit_groups(data: Array, start: Array, end: Array, groups: Array, count: Array) -> None:
    """The runs of digits in each span, as far as `groups` has room: a date's year, month, day and so on."""
    for row in range(len(start)):
        found, value, digits = 0, 0, 0
        for at in range(start[row], end[row] + 1):
            digit = data[uint64(at)] - _ZERO if at < end[row] else -1
            if 0 <= digit <= 9:
                value = value * 10 + digit
                digits += 1
            elif digits:
                if found < len(groups):
                    groups[found, row] = value if digits < 19 else -1
                found, value, digits = found + 1, 0, 0
        count[row] = found
