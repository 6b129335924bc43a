"""Which column a title names, and which one it only seems to be meant for."""

import difflib
import functools
import re
from collections.abc import Collection

# Applied in order to a column's key, these leave what it is about: `GPU count` and `num_gpus` become `gpu`.
_TO_STEM = (
    (r"(price|cost|rate|usd|dollars|hourly|perhour|perhr)+(hour|hr|h)?", ""),
    (r"^(numberof|noof|num|nr|n|total|allocated|alloc)|(count|total|allocated|name|[kmg]i?b)$", ""),
    (r"(seconds|secs?|minutes|mins?|hours)$", "time"),
    (r"(?<=limit)time|(?<=mem)ory|(?<=req)uest(ed)?|(?<=arch)itecture|(?<=gpu)s|s$", ""),
    (r"node", "host"),
    (r"type", "model"),
    (r"^(req|used)?gpu(req|used|perhost)?$", "gpu"),
)
_SAME_BUT_FOR_A_SLIP = 0.9  # num_cpus and num_gpus stay apart


def column_key(name: object) -> str:
    """`Max Mem (GB)`, `maxMemGb` and `max_mem_gb` are one column."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def meant_for(title: object, known: Collection[str]) -> list[str]:
    """The known columns that a title nearly names."""
    key = column_key(title)[:100]
    keys = {column_key(name): name for name in known}
    alike = [name for each, name in keys.items() if _stem(each) == _stem(key) or sorted(each) == sorted(key)]
    return alike or [keys[each] for each in difflib.get_close_matches(key, keys, 1, _SAME_BUT_FOR_A_SLIP)]


@functools.lru_cache(maxsize=256)
def _stem(key: str) -> str:
    for pattern, replacement in _TO_STEM:
        key = re.sub(pattern, replacement, key)
    return key
