"""No-break spaces and full-width numbers, which pasting and East Asian keyboards leave, as plain ASCII.

A full-width number that is part of a word, as in a project's name, stays as it is.
"""

import re

import pyarrow as pa

from pipeline.tables.batching import text_bytes

_NO_BREAK_SPACES = ("\u00a0".encode(), "\u202f".encode())
_FULL_WIDTH_LEAD = b"\xef"
_TO_ASCII = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
# In UTF-8. Of the punctuation, only what numbers, times and ids hold is taken, so no comma or quote appears.
_FULL_WIDTH_NUMBER = re.compile(
    rb"""
    \xef\xbc                                # first, since a fixed opening is quick to search for
    (?<![A-Za-z_\x80-\xff]\xef\xbc)         # not after a letter
    [\x8d\x90-\x99]                         # a minus or a digit
    (?:\xef\xbc[\x8b\x8d-\x9a\xa1-\xba\xbf] # then digits, + - . / : _ and capitals
      |\xef\xbd[\x81-\x9a])*+               # or small letters
    (?![\xc3-\xed])                         # not before a letter of another script
    """,
    re.VERBOSE,
)


def plain[Data: (bytes, bytes | bytearray)](data: Data) -> Data:
    """For UTF-8. Line breaks stay where they are, and so do bytes that are not UTF-8."""
    if data.isascii():
        return data
    # A search for one byte is far quicker than any other, and spares most text the rest.
    for space in _NO_BREAK_SPACES:
        if space[0] in data:
            data = data.replace(space, b" ")
    if _FULL_WIDTH_LEAD not in data:
        return data
    return _FULL_WIDTH_NUMBER.sub(lambda found: found[0].decode().translate(_TO_ASCII).encode(), data)


def plain_cells(text: pa.Array) -> pa.Array:
    """As `plain`, for a string array."""
    if text_bytes(text).max(initial=0) < 0x80:
        return text
    distinct = text.dictionary_encode()
    values = [plain(value) for value in distinct.dictionary.view(pa.binary()).to_pylist()]
    return pa.array(values, pa.binary()).view(pa.string()).take(distinct.indices)
