"""Columns of raw text, held as spans of a buffer so that nothing is copied until it is wanted.

Numbers come out as floats: NaN where the value is absent, infinity where it is unreadable.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.scan import kernels
from pipeline.support.arrays import Array as Array
from pipeline.support.units import PREFIXES, unit_bytes

_UNIT_BYTES = np.full(256, np.nan)  # by the letter
_UNIT_BYTES[list((PREFIXES + PREFIXES.lower()).encode())] = [unit_bytes(each) for each in PREFIXES * 2]


def as_bytes(buffer: Any) -> Array:
    """A read-only view. Kernels get no other kind, since each kind would be compiled apart."""
    data = np.frombuffer(
        buffer if len(buffer) >= kernels.WIDTH else bytes(buffer).ljust(kernels.WIDTH, b"\0"), np.uint8
    )
    data.flags.writeable = False
    return data


@functools.cache
def _byte_set(members: bytes) -> Array:
    return np.isin(np.arange(256), list(members))


@functools.cache
def _key_table(keys: tuple[str, ...]) -> tuple[Array, Array]:
    codes, slots = np.zeros(kernels.KEY_SLOTS, np.uint64), np.full(kernels.KEY_SLOTS, -1)
    for plane, key in enumerate(keys):
        code = 0  # as `kernels.pairs` works it out
        for at in range(0, len(key), 8):
            word = int.from_bytes(key[at : at + 8].encode(), "little") | kernels.LOWER_WORD
            code = (code ^ word) * kernels.KEY_FACTOR % 2**64
            code ^= code >> 32
        slot = code % len(slots)
        while slots[slot] >= 0:
            slot = (slot + 1) % len(slots)
        codes[slot], slots[slot] = code, plane
    return codes, slots


@dataclass(frozen=True)
class Text:
    """Row `i` is `data[start[i]:end[i]]`. Both are int64."""

    data: Array
    start: Array
    end: Array

    @staticmethod
    def of(values: pa.Array | pa.ChunkedArray | Sequence[str | None]) -> Text:
        """From strings, or any Arrow values that cast to them. Nulls become empty."""
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        strings = values if isinstance(values, pa.Array) else pa.array(values, pa.string())
        if not len(strings):
            return Text.empty(0)
        if strings.type != pa.binary():
            strings = strings.cast(pa.string())
        _, offsets, data = (strings := strings.fill_null("")).buffers()
        bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset).astype(np.int64)
        return Text(as_bytes(data or b""), bounds[:-1], bounds[1:])

    @staticmethod
    def empty(rows: int) -> Text:
        return Text(as_bytes(b""), np.zeros(rows, np.int64), np.zeros(rows, np.int64))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, row: SupportsInt) -> bytes:
        return self.data[self.start[int(row)] : self.end[int(row)]].tobytes()

    @property
    def lengths(self) -> Array:
        return np.asarray(self.end - self.start)

    @property
    def present(self) -> Array:
        return np.asarray(self.end > self.start)

    def take(self, rows: Array) -> Text:
        return Text(self.data, self.start[rows], self.end[rows])

    def dealt(self, names: Sequence[str]) -> dict[str, Text]:
        """Columns by name, from rows that hold the values of one record after another."""
        return {name: self.take(np.arange(at, len(self), len(names))) for at, name in enumerate(names)}

    def only(self, mask: Array) -> Text:
        """The same rows, empty outside `mask`."""
        return Text(self.data, self.start, np.where(mask, self.end, self.start))

    def slice(self, first: int, last: int | None = None) -> Text:
        end = self.end if last is None else np.minimum(self.start + last, self.end)
        return Text(self.data, np.minimum(self.start + first, end), end)

    def byte(self, index: int) -> Array:
        """Each row's byte at `index`, counted from the end if negative; 0 where the row is too short."""
        found = np.empty(len(self), np.uint8)
        kernels.byte_at(self.data, self.start, self.end, index, found)
        return found

    def sole_letter(self) -> Array:
        """The byte of each row that is one letter, in lower case. Other rows give no letter."""
        return np.where(self.lengths == 1, self.byte(0) | kernels.LOWER, 0)

    def starts_with(self, members: bytes) -> Array:
        """Whether the first byte is one of `members`."""
        return np.asarray(_byte_set(members).take(self.byte(0)))

    def strip(self, unwanted: bytes) -> Text:
        start, end = self.start.copy(), self.end.copy()
        kernels.trim(self.data, start, end, _byte_set(unwanted))
        return Text(self.data, start, end)

    def partition(self, separator: bytes) -> tuple[Text, Text]:
        """What is before and after the first `separator`, which is one byte."""
        at = self._find(separator)
        return Text(self.data, self.start, at), Text(self.data, np.minimum(at + 1, self.end), self.end)

    def contains(self, byte: bytes) -> Array:
        return np.asarray(self._find(byte) < self.end)

    def _find(self, byte: bytes) -> Array:
        at = np.empty_like(self.start)
        kernels.find(self.data, self.start, self.end, ord(byte), at)
        return at

    def pairs(self, separator: bytes, keys: tuple[str, ...]) -> dict[str, Text]:
        """Values from lists of `key=value`. Keys match in any letter case; a value loses its quotes."""
        spans = np.zeros((len(keys), 2, len(self)), np.int64)
        kernels.pairs(self.data, self.start, self.end, ord(separator), *_key_table(keys), spans)
        return {key: Text(self.data, *span) for key, span in zip(keys, spans, strict=True)}

    def hashes(self) -> Array:
        codes = np.empty(len(self), np.uint64)
        kernels.hashes(self.data, self.start, self.end, codes)
        return codes

    def leading_number(self) -> tuple[Array, Text]:
        """The number that each row starts with, or NaN, and the text after it."""
        values, rest = np.empty(len(self)), np.empty_like(self.start)
        kernels.numbers(self.data, self.start, self.end, values, rest)
        return values, Text(self.data, rest, self.end)

    def leading_numbers(self) -> Array:
        """Whatever follows them: `0.010s`, `137 (Killed)`."""
        return self.leading_number()[0]

    def numbers(self) -> Array:
        values, rest = self.leading_number()
        values[rest.present] = np.inf
        return values

    def sizes(self, bare: float = 1) -> tuple[Array, Text]:
        """Numbers times their K, M, G, T or P (powers of 1024), else times `bare`; and the text after it."""
        values, rest = self.leading_number()
        factor = _UNIT_BYTES.take(rest.byte(0))
        scaled = factor > 0
        return values * np.where(scaled, factor, bare), Text(self.data, rest.start + scaled, rest.end)

    def seconds(self) -> Array:
        """Durations such as `90`, `01:30.250`, `100:00:00` and `4-04:00:00`. A word is an absent value."""
        seconds = np.empty(len(self))
        kernels.durations(self.data, self.start, self.end, seconds)
        return seconds

    def binary(self) -> pa.Array:
        offsets = np.zeros(len(self) + 1, np.int32)
        np.cumsum(self.lengths, out=offsets[1:])
        packed = np.empty(offsets[-1], np.uint8)
        kernels.gather(self.data, self.start, offsets, packed)
        valid = pa.py_buffer(np.packbits(self.present, bitorder="little"))
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(packed)]
        return pa.Array.from_buffers(pa.binary(), len(self), buffers)

    def strings(self) -> pa.Array:
        """Arrow strings, null where empty. Bytes that are not UTF-8 are replaced."""
        return _decoded(self.binary()) if self.present.any() else pa.nulls(len(self), pa.string())

    def distinct(self) -> tuple[Array, pa.Array]:
        """Codes, and the strings that they stand for. Empty text is the empty string."""
        if not self.present.any():
            return np.zeros(len(self), np.intp), pa.array([""])
        encoded = self.binary().dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy().astype(np.intp), _decoded(encoded.dictionary).fill_null("")

    def matches(self, pattern: str) -> Array:
        """Whether an RE2 pattern is found in the row, in any letter case."""
        codes, values = self.distinct()
        return np.asarray(pc.match_substring_regex(values, pattern, ignore_case=True))[codes]

    def apply(self, parse: Callable[[str], tuple[Any, ...]], *types: type) -> list[Any]:
        """Run `parse` once per distinct value. It returns one `float` or `str` for each of `types`."""
        codes, values = self.distinct()
        columns = zip(*map(parse, values.to_pylist()), strict=True)
        return [
            _spread(pa.array(column, pa.string()), codes) if kind is str else np.array(column, kind)[codes]
            for kind, column in zip(types, columns, strict=True)
        ]


def _spread(values: pa.Array, codes: Array) -> pa.Array:
    return values.take(codes) if values.null_count < len(values) else pa.nulls(len(codes), pa.string())


def _decoded(binary: pa.Array) -> pa.Array:
    try:
        return binary.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array(
            [raw.decode(errors="replace") if raw else None for raw in binary.to_pylist()], pa.string()
        )


def first_known(*columns: Array) -> Array:
    """Row by row, the first value that is not NaN."""
    return functools.reduce(lambda known, other: np.where(np.isnan(known), other, known), columns)


def positive(values: Array) -> Array:
    """Logs write 0 or -1 for a value that they do not have."""
    return np.where(values > 0, values, np.nan)


def choose(cases: Sequence[tuple[Array, str]], default: str) -> pa.Array:
    """Row by row, the word of the first true mask."""
    codes = np.select([mask for mask, _ in cases], range(len(cases)), len(cases))
    return pa.array([*(word for _, word in cases), default]).take(codes)
