"""The resources in Grid Engine's `category`, such as `-U staff -l h_rt=3600,h_vmem=4G -pe smp 8`."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.scan.cells import Cells
from pipeline.logs.scan.text import Array, Text, first_known
from pipeline.schedulers.licenses import license_text
from pipeline.schedulers.unread_gpus import mention_gpus
from pipeline.settings.model import Site
from pipeline.support.units import unit_bytes

_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+)([kmgtKMGT]?)[bB]?")
_DURATION = re.compile(r"(?:(\d*):(\d*):)?(\d*\.?\d*)", re.ASCII)
_MASTER, _SLAVE = b"ms"
_COUNT = re.compile(r"\d+\.?\d*")
SHORTCUTS = {"vf": "virtual_free", "mf": "mem_free", "mfree": "m_mem_free"}
# A command's options, up to the script. Those named take no value or, as -pe and -binding may, two.
_OPTIONS = (
    r"^\S+(?P<options>(?: +(?:-(?:cwd|V|clear|hard|soft|notify|terse|h|verify|verbose|inherit|noshell|nostdin)\b"
    r"|-pe +\S+ +\S+|-binding +(?:env|pe|set) +\S+|-\S+ +\S+))*)"
)


class Requests(NamedTuple):
    """As written, before any scope is applied."""

    memory_bytes: Array
    gpus: Array
    time_limit_seconds: Array
    exclusive: Array
    gpu_model: pa.Array
    master_memory_bytes: Array  # of the first slot, which `-scope` can set apart from the others
    processors: Array
    licenses: Text  # `vcs=2 verdi=0.5`, in the site's spelling
    unread_gpus: Array


def read_requests(categories: Text, site: Site) -> Requests:
    settings = site.grid_engine
    codes, distinct = categories.distinct()
    row, items, scopes = _hard_items(Text.of(distinct))
    names, values = items.partition(b"=")
    name_codes, spellings = names.distinct()
    lowered = [name.lower() for name in spellings.to_pylist()]

    def first_of(
        wanted: Sequence[str], parse: Callable[[str], float], among: Array | bool = True
    ) -> tuple[Array, Array]:
        """For each category, the first of the resources `wanted` that parses: its value, and which item."""
        order = {name.lower(): rank for rank, name in reversed(list(enumerate(wanted)))}
        ranks = [order.get(name, order.get(SHORTCUTS.get(name, ""), -1)) for name in lowered]
        rank = np.array(ranks)[name_codes]
        named = np.flatnonzero((rank >= 0) & among)
        (amounts,) = values.take(named).apply(lambda text: (parse(text),), float)
        best = np.lexsort((-named, rank[named], row[named]))  # of one resource's values, the last counts
        best = best[~np.isnan(amounts[best])]
        best = best[np.diff(row[named[best]], prepend=-1) > 0]
        amount, item = np.full(len(distinct), np.nan), np.full(len(distinct), -1)
        amount[row[named[best]]], item[row[named[best]]] = amounts[best], named[best]
        return amount[codes], item[codes]

    gpus = np.nan_to_num(first_of(settings.gpu_resources, _count)[0], posinf=np.inf)
    model = first_of(("gpu_model", "gpu_type"), len)[1]
    memory = master = first_of(settings.memory_resources, _size, scopes == 0)[0]
    if scopes.any():
        master, memory = (
            first_known(first_of(settings.memory_resources, _size, scopes == scope)[0], memory)
            for scope in (_MASTER, _SLAVE)
        )
    features = {name.lower(): name for name in site.license_resources}
    tokens = np.flatnonzero(np.array([name in features for name in lowered])[name_codes])
    held = [""] * len(distinct)
    for item in tokens.tolist():
        held[row[item]] += (
            f"{features[lowered[name_codes[item]]]}={_count(values[item].decode(errors='replace'))} "
        )
    return Requests(
        unread_gpus=(np.bincount(row, mention_gpus(items), len(distinct)) > 0)[codes] & (gpus == 0),
        licenses=Text.of(held).take(codes),
        memory_bytes=memory,
        master_memory_bytes=master,
        processors=first_of(("num_proc",), _count)[0],
        gpus=gpus,
        time_limit_seconds=first_of(("h_rt", "s_rt"), _seconds)[0],
        exclusive=first_of(settings.exclusive_resources, _count)[0] > 0,
        gpu_model=values.strings().take(pa.array(model, mask=(model < 0) | (gpus == 0))),
    )


def with_commands(categories: Text, commands: Text) -> Text:
    """Put the options of the submit command before a category that lacks them. Univa logs : as byte 255."""
    if not commands.present.any():
        return categories
    lacking = ~categories.matches("-l ") | (commands.matches("gpu") & ~categories.matches("gpu[^ ]*="))
    typed = pc.replace_substring(
        pc.replace_substring_regex(commands.only(lacking).strings(), "[\"']", ""), "\ufffd", ":"
    )
    options = pc.struct_field(pc.extract_regex(typed, _OPTIONS), "options")
    return Text.of(
        pc.binary_join_element_wise(options.fill_null(""), "-hard", categories.strings().fill_null(""), " ")
    )


def held_licenses(asked: str, times: float) -> str | None:
    """From `Requests.licenses`. Of two counts, the last stands."""
    items = (item.partition("=") for item in reversed(asked.split()))
    return license_text((name, float(count) * times) for name, _, count in items)


def _hard_items(categories: Text) -> tuple[Array, Text, Array]:
    """The items of the `-l` lists, without the wishes after `-soft`, with the row and scope of each.

    A scope is `_MASTER`, `_SLAVE`, or 0 for the whole job.
    """
    row, words = Cells.split(categories, b" ").flatten()
    options = words.only(words.starts_with(b"-")).hashes()
    listing, soft, hard, scope = (
        options == code for code in Text.of(["-l", "-soft", "-hard", "-scope"]).hashes()
    )
    switches = soft | hard | scope | (np.diff(row, prepend=-1) > 0)
    wished = soft[np.maximum.accumulate(np.where(switches, np.arange(len(row)), 0))]
    lists = np.flatnonzero((listing & ~wished)[:-1] & (row[:-1] == row[1:])) + 1
    in_list, items = Cells.split(words.take(lists), b",").flatten()
    scopes = np.zeros(len(row), np.uint8)
    if scope.any():
        named = np.append(False, scope[:-1] & (row[:-1] == row[1:]))
        letters = words.byte(0) * (named & words.starts_with(b"ms"))
        opens = named | (np.diff(row, prepend=-1) > 0)
        scopes = letters[np.maximum.accumulate(np.where(opens, np.arange(len(row)), 0))]
    return row[lists][in_list], items, scopes[lists][in_list]


def _size(text: str) -> float:
    if found := _SIZE.fullmatch(text):
        return float(found[1]) * unit_bytes(found[2], 1000 if found[2].islower() else 1024) or math.nan
    return math.nan if text.isalpha() or not text else math.inf


def _count(text: str) -> float:
    """A number, also Univa's `2(names)`, or a boolean, which a bare name sets."""
    found = _COUNT.match(text)
    return float(found[0]) if found else float(text.lower() in ("true", ""))


def _seconds(text: str) -> float:
    found = _DURATION.fullmatch(text[:40])
    if not found or found[3] == ".":
        return math.nan
    return float(found[1] or 0) * 3600 + float(found[2] or 0) * 60 + float(found[3] or 0) or math.nan
