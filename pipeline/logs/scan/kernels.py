"""The loops over bytes. Each takes a buffer and spans in it, and fills arrays that its caller made.

They allocate nothing and use no Numba strings or array expressions, which keeps compilation short.
Indices into the buffer are unsigned, so that Numba leaves out its test for negative ones.
The LLVM intrinsics are all here, beside their callers, since the compile cache watches only this file.
"""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from pipeline.support.arrays import Array
from pipeline.support.jit import inner, kernel

WIDTH = 64  # bytes compared at once; a buffer is at least this long
KEY_SLOTS, KEY_FACTOR = 1024, 0x1E3779B97F4A7C15
LOWER_WORD = 0x2020202020202020  # makes eight letters lower case
TIMESTAMP_BYTES = len("2026-03-01T08:00:00")
_AHEAD = 48  # rows; a column's values lie a record apart, so that each would be a cache miss
_QUOTE, _APOSTROPHE, _PLUS, _MINUS, _DOT, _ZERO, _COLON, _EQUALS = b"\"'+-.0:="
_BLANK, _LOWER_A, _LOWER_E, _LOWER_Z = b" aez"
_JSON_MARKS = tuple(b'"\\{}[]')
_BACKSLASH, _OPEN_BRACE = b"\\{"
LOWER = 32  # the bit that makes a letter lower case
_ONE = uint64(1)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _smaller(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_signed("<", one, other), one, other)


def _load(context: Any, builder: Any, data: Any, values: Any, kind: Any, size: int) -> tuple[Any, Any, Any]:
    """For an array, a position and a stop: `size` bytes, how many come too early, and how many are wanted.

    Near the buffer's end the load begins further back, so as never to read past it.
    """
    array, at, stop = values[:3]
    last = builder.sub(context.make_array(data)(context, builder, array).nitems, at.type(size))
    base = _smaller(builder, at, last)
    address = builder.bitcast(_address(context, builder, data, array, base), kind.as_pointer())
    wanted = _smaller(builder, builder.sub(stop, at), at.type(size))
    return builder.load(address, align=1), builder.sub(at, base), wanted


def _bits(builder: Any, bits: Any, first: Any, count: Any) -> Any:
    mask = builder.lshr(bits.type(-1), builder.sub(bits.type(64), count))
    return builder.and_(builder.lshr(bits, first), mask)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        address = builder.bitcast(_address(context, builder, array, *values), pointer)
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _matches(_: Any, data: Any, at: Any, stop: Any, byte: Any) -> Any:
    """One bit for each of the next `WIDTH` bytes before `stop`, set where it equals `byte`. `at < stop`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, vector = ir.IntType(WIDTH), ir.VectorType(ir.IntType(8), WIDTH)
        loaded, early, wanted = _load(context, builder, data, values, vector, WIDTH)
        single = builder.insert_element(vector(None), builder.trunc(values[3], vector.element), word(0))
        repeated = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), WIDTH)(None))
        equal = builder.icmp_unsigned("==", loaded, repeated)
        return _bits(builder, builder.bitcast(equal, word), early, wanted)

    return types.uint64(data, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _word(_: Any, data: Any, at: Any, stop: Any) -> Any:
    """The next eight bytes before `stop` as a number, lowest first. `at < stop`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        loaded, early, wanted = _load(context, builder, data, values, word, 8)
        return _bits(builder, loaded, builder.mul(early, word(8)), builder.mul(wanted, word(8)))

    return types.uint64(data, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@inner
def _find(data: Array, at: int, stop: int, byte: int) -> int:
    while at < stop:
        bits = _matches(data, at, stop, byte)
        if bits:
            return at + _lowest_bit(bits)  # type: ignore[no-any-return]
        at += WIDTH
    return stop


@inner
def _mixed(code: uint64) -> uint64:
    code *= uint64(KEY_FACTOR)
    return code ^ code >> uint64(32)


@kernel
def separators(data: Array, start: Array, end: Array, separator: int, bounds: Array, first: Array) -> None:
    """List for each span, from `bounds[first[row]]` on: the byte before it, its separators, and its end."""
    found = uint64(0)
    for row in range(len(start)):
        first[row] = found
        bounds[found] = start[row] - 1
        found += _ONE
        for at in range(start[row], end[row], WIDTH):
            bits = _matches(data, at, end[row], separator)
            while bits:
                bounds[found] = at + _lowest_bit(bits)
                found += _ONE
                bits &= bits - _ONE
        bounds[found] = end[row]
        found += _ONE
    first[len(start)] = found


@kernel
def blanks(data: Array, start: Array, end: Array, bounds: Array, first: Array, unclosed: Array) -> None:
    """As `separators`, for the first of each run of blanks outside double quotes."""
    found = uint64(0)
    for row in range(len(start)):
        first[row] = found
        bounds[found] = start[row] - 1
        found += _ONE
        quoted = blank = uint64(0)
        for at in range(start[row], end[row], WIDTH):
            # A running parity of the quotes, carried over from the last bit before, marks quoted bytes.
            quoted = _matches(data, at, end[row], _QUOTE) ^ (quoted >> uint64(WIDTH - 1))
            for doubling in range(6):
                quoted ^= quoted << uint64(1 << doubling)
            after_blank = blank >> uint64(WIDTH - 1)
            blank = _matches(data, at, end[row], _BLANK)
            bits = blank & ~(quoted | blank << _ONE | after_blank)
            while bits:
                bounds[found] = at + _lowest_bit(bits)
                found += _ONE
                bits &= bits - _ONE
        bounds[found] = end[row]
        found += _ONE
        unclosed[row] = quoted >> uint64(WIDTH - 1)
    first[len(start)] = found


@kernel
def json_ends(data: Array, start: Array, bound: Array, end: Array, deepest: Array) -> None:
    """Where the JSON object at each `start` closes, if it does before its `bound`; and how deep it nests."""
    for row in range(len(start)):
        at, stop, depth, quoted, escaped = start[row], bound[row], 0, False, -1
        while at < stop and not end[row]:
            bits = uint64(0)
            for mark in _JSON_MARKS:
                bits |= _matches(data, at, stop, mark)
            while bits and not end[row]:
                found = at + _lowest_bit(bits)
                bits &= bits - _ONE
                byte = data[uint64(found)]
                if found == escaped:
                    continue
                if byte == _QUOTE:
                    quoted = not quoted
                elif byte == _BACKSLASH:
                    escaped = found + 1
                elif not quoted:
                    depth += 1 if byte | LOWER == _OPEN_BRACE else -1  # that bit makes [ a { too
                    deepest[row] = max(deepest[row], depth)
                    end[row] = 0 if depth else found + 1
            at += WIDTH


@kernel
def cells(
    bounds: Array, first: Array, count: Array, index: Array, wide: Array, gap: int, spans: Array
) -> None:
    """The span of `wide` cells from each row's cell `index`. Either has a number for each row, or one for all."""
    index_step, wide_step = len(index) > 1, len(wide) > 1
    for row in range(len(first)):
        ahead = min(row + _AHEAD, len(first) - 1)
        _prefetch(bounds, first[ahead] + index[uint64(ahead * index_step)])
        begin = index[uint64(row * index_step)]
        stop = begin + wide[uint64(row * wide_step)]
        spans[1, row] = bounds[uint64(first[row] + min(stop, count[row]))]
        spans[0, row] = min(bounds[uint64(first[row] + min(begin, count[row]))] + gap, spans[1, row])


@kernel
def pairs(
    data: Array, start: Array, end: Array, separator: int, keys: Array, slots: Array, spans: Array
) -> None:
    """Find the values of `key=value` items. `keys` is a hash table, and `slots` gives each key's plane."""
    for row in range(len(start)):
        ahead = min(row + _AHEAD // 8, len(start) - 1)  # fewer rows, since all of each is read
        for at in range(start[ahead], end[ahead] + WIDTH - 1, WIDTH):
            _prefetch(data, at)
        at, stop, plane, value = start[row], end[row], -1, 0
        while at < stop:
            after = _find(data, at, stop, separator)
            equals = _find(data, at, after, _EQUALS)
            if equals < after:
                code = uint64(0)
                for word in range(at, equals, 8):
                    code = _mixed(code ^ (_word(data, word, equals) | uint64(LOWER_WORD)))
                slot = code % uint64(KEY_SLOTS)
                while slots[slot] >= 0 and keys[slot] != code:
                    slot = (slot + _ONE) % uint64(KEY_SLOTS)
                plane, value = slots[slot], equals + 1
                if value < stop and _is_quote(data[uint64(value)]):
                    close = _find(data, value + 1, stop, data[value] + 0)
                    if close + 1 == stop or (close < stop and data[close + 1] == separator):
                        after = close + 1
                    value += 1
            if plane >= 0 and at < after:  # an item without "=" continues the value before it
                spans[plane, 0, row] = value
                spans[plane, 1, row] = max(value, after - _is_quote(data[uint64(after - 1)]))
            at = after + 1


@inner
def _is_quote(byte: int) -> bool:
    return byte in (_QUOTE, _APOSTROPHE)


@kernel
def trim(data: Array, start: Array, end: Array, unwanted: Array) -> None:
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        while start[row] < end[row] and unwanted[data[start[row]]]:
            start[row] += 1
        while start[row] < end[row] and unwanted[data[end[row] - 1]]:
            end[row] -= 1


@kernel
def byte_at(data: Array, start: Array, end: Array, index: int, found: Array) -> None:
    """Each span's byte at `index`, counted from its end if negative; 0 where it is too short."""
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        at = (end[row] if index < 0 else start[row]) + index
        found[row] = data[uint64(at)] if start[row] <= at < end[row] else 0


@kernel
def find(data: Array, start: Array, end: Array, byte: int, found: Array) -> None:
    """The first position of `byte`, or the span's end."""
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        found[row] = _find(data, start[row], end[row], byte)


@kernel
def gather(data: Array, start: Array, offsets: Array, packed: Array) -> None:
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        source, target = uint64(start[row]), uint64(offsets[row])
        for step in range(uint64(offsets[row + 1] - offsets[row])):
            packed[target + step] = data[source + step]


@kernel
def hashes(data: Array, start: Array, end: Array, codes: Array) -> None:
    """64 bits from each span's length and its bytes, eight at a time."""
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        code = uint64(end[row] - start[row] + 1) * uint64(KEY_FACTOR)
        for at in range(start[row], end[row], 8):
            code = _mixed(_mixed(code ^ _word(data, at, end[row])))
        codes[row] = code


@kernel
def numbers(data: Array, start: Array, end: Array, values: Array, rest: Array) -> None:
    """Read a leading decimal number, or NaN; `rest` is the position after it."""
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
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
        if at + 4 == stop and data[at] | LOWER == _LOWER_E:  # as printf writes it: 1.5e+06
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
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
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
        if start[row] == end[row] or _LOWER_A <= data[start[row]] | LOWER <= _LOWER_Z:
            seconds[row] = np.nan
        elif good and digits and (colons == 2 or (colons < 2 and not dash)):
            seconds[row] = days * 86_400 + total + part / divisor
        else:
            seconds[row] = np.inf


@kernel
def timestamps(data: Array, start: Array, end: Array, month_starts: Array, seconds: Array) -> None:
    """Read `2026-03-01T08:00:00`, with any separators and ignoring what follows; anything else is infinity.

    `month_starts` has the seconds at which each month begins, from January 1970 on.
    """
    for row in range(len(start)):
        _prefetch(data, start[min(row + _AHEAD, len(start) - 1)])
        seconds[row] = np.inf
        at = start[row]
        if end[row] - at < TIMESTAMP_BYTES or 0 <= data[at + 4] - _ZERO <= 9:
            continue
        year = _two_digits(data, at) * 100 + _two_digits(data, at + 2)
        month, day, hour = _two_digits(data, at + 5), _two_digits(data, at + 8), _two_digits(data, at + 11)
        minute, second = _two_digits(data, at + 14), _two_digits(data, at + 17)
        months = (year - 1970) * 12 + month - 1
        if 1 <= month <= 12 and 0 <= months < len(month_starts) - 1 and day >= 1:
            midnight = month_starts[months] + (day - 1) * 86_400
            if midnight < month_starts[months + 1] and hour < 24 and minute < 60 and second <= 60:
                seconds[row] = midnight + hour * 3600 + minute * 60 + second


@inner
def _two_digits(data: Array, at: int) -> int:
    """Read two digits. If they are not digits, the result is far too large to be valid."""
    tens, ones = data[uint64(at)] - _ZERO, data[uint64(at + 1)] - _ZERO
    return tens * 10 + ones if 0 <= tens <= 9 and 0 <= ones <= 9 else 9999
