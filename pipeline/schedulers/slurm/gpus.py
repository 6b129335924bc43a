"""Where an export may show a job's GPUs: TRES, GRES, a site's own column, or only the submit line."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.logs.records import Fields
from pipeline.logs.scan.text import Array, first_known, positive
from pipeline.schedulers.slurm.resources import gres_gpus, tres_gpus
from pipeline.schedulers.unread_gpus import mention_gpus

# Column names, with only their letters.
_OWN_COUNT = re.compile(
    r"(n|num|alloc(ated)?|req(uested)?|total|gres)?gpus?(count|num|alloc(ated)?|req(uested)?)?(pernode)?"
)
_OWN_MODEL = re.compile(r"gpus?(type|model|name)")
_GRES = ("allocgres", "gresalloc", "gresused", "reqgres", "gresreq", "gres", "trespernode")
_PER_HOST = re.compile(r"reqgres|gresreq|gres|.*pernode")
_SUBMITTED = r" (--gres[= ]\S*gpu|--gpus|-G)"

_Parse = Callable[[str], tuple[float, str | None]]


def read_gpus(fields: Fields, hosts: Array, gpus: Array, model: pa.Array) -> tuple[Array, pa.Array]:
    """Fill in the count and model of AllocTRES from the other columns."""
    for name, parse in _sources(fields):
        text = fields[name]
        wanted = np.isnan(gpus) | ((gpus > 0) & np.asarray(model.is_null()))
        text = text.only(wanted & text.contains(b"/") if parse is tres_gpus else wanted)
        count, named = text.apply(parse, float, str)
        if _PER_HOST.fullmatch(_letters(name)):
            each = np.where(text.matches("per_task"), positive(fields.numbers("ntasks")), np.nan)
            count *= np.where(text.matches("per_job"), 1, first_known(each, np.fmax(hosts, 1)))
        gpus, model = first_known(gpus, count), pc.coalesce(model, named)
    for name in filter(lambda name: _OWN_MODEL.fullmatch(_letters(name)), fields.columns):
        model = pc.coalesce(model, fields[name].only(gpus > 0).strings())
    return gpus, model


def unread_gpus(fields: Fields, gpus: Array) -> Array:
    """The jobs without GPUs whose row speaks of some."""
    rest = fields.where(found := ~(gpus > 0))
    said = rest["submitline"].matches(_SUBMITTED) & ~rest["submitline"].matches(
        rf"{_SUBMITTED}\S*[=: ]0( |$)"
    )
    for name in fields.columns:
        if name in ("alloctres", "reqtres"):
            said |= mention_gpus(rest[name].only(rest[name].contains(b"/")))
        elif _letters(name) in (*_GRES, "constraints"):
            said |= mention_gpus(rest[name])
        elif "gpu" in name:
            said |= ~rest[name].matches(r"^([0:.]*|-|n/?a|nan|no|none|false|\(?null\)?)$")
    found[found] = said
    return found


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name)


def _sources(fields: Fields) -> Iterator[tuple[str, _Parse]]:
    names = {_letters(name): name for name in fields.columns}
    yield from ((names[each], gres_gpus) for each in _GRES[:3] if each in names)
    yield from ((name, _own_gpus) for each, name in names.items() if _OWN_COUNT.fullmatch(each))
    yield "reqtres", tres_gpus
    yield from ((names[each], gres_gpus) for each in _GRES[3:] if each in names)


def _own_gpus(text: str) -> tuple[float, str | None]:
    """`2`, `2.0`, `a100:2` or GRES."""
    if found := re.fullmatch(r"(?:(?!gpu|gres)([A-Za-z][\w.-]*)[:=])?(\d+\.?\d*)", text):
        return math.ceil(float(found[2][:20])) or math.nan, found[1]
    return gres_gpus(text)
