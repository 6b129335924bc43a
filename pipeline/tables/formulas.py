"""Keeping text from being run as a formula, in a way that can be undone."""

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.tables.batching import holds

# Apostrophes that were already there count too, so that escaping never merges two names.
_RISKY = r"'*[=+\-@\t\r\n ]"


def escape(text: pa.Array) -> pa.Array:
    if not holds(text, b"=+-@\t\r\n "):
        return text
    distinct = text.dictionary_encode()
    return pc.replace_substring_regex(distinct.dictionary, f"^({_RISKY})", r"'\1").take(distinct.indices)


def unescape(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"^'({_RISKY})", r"\1") if holds(text, b"'") else text
