"""Telling where a log speaks of GPUs in a way that gave no count."""

import re

import numpy as np
import pyarrow.compute as pc

from pipeline.logs.records import Note
from pipeline.logs.scan.text import Array, Text

# It is filed under no setting, since stage two decides afresh what `site.gpus` assumes.
UNREAD_GPUS_NOTE = Note(
    "",
    "The log mentions GPUs for some jobs, but no count could be read. They are priced without GPUs, "
    "unless site.gpus gives them some by their queue, partition or feature.",
)
GPU_WORD = re.compile(
    r"(?i)gpu|cuda|nvidia|tesla|(^|[^a-z0-9])([ahpv]100|[bh]200|a40|l40s?|k[248]0)($|[^a-z0-9])"
)
_DENIAL = r"(?i)(!|\bnon?[-_]?)gpu\w*|[\w/:.-]*[=:] ?(0(\.0*)?|false)($|[^\w.:])"


def mention_gpus(text: Text) -> Array:
    """Whether each row speaks of GPUs, other than as in `gpu=0` or `nogpu`."""
    if not text.present.any():
        return text.present
    codes, values = text.distinct()
    rest = pc.replace_substring_regex(values, _DENIAL, " ")
    return np.asarray(pc.match_substring_regex(rest, GPU_WORD.pattern))[codes]
