"""Slurm's lists of resources, hosts and features, which logs and directives share."""

import functools
import math
import re

from pipeline.schedulers.licenses import license_text

_TRES_GPU = re.compile(r"(?:^|,)gres/(gpu|shard|mps)(?::([^=,]+))?=(\d+)", re.IGNORECASE)
# 7696487 is the id of the name gpu, which some versions print in its place.
_GRES_GPU = re.compile(
    r"(?:^|,)(?:per_[a-z]+:)?(?:gres[:/])?(?:gpu|7696487)(?::(?!\d+(?:$|[,(]))([^:,(=]+))?(?:[:=](\d+))?(?=$|[,(])",
    re.IGNORECASE,
)
_TRES_LICENSE = re.compile(r"(?:^|,)licenses?/([^=,]+)=(\d+)", re.IGNORECASE)
_LICENSE = re.compile(r"([^\s,;:*=()]+)(?:[:*=](\d+))?")
_HOST = re.compile(r"(?:[^,\[]|\[[^\[\]]*\])+")


@functools.lru_cache(maxsize=2**14)
def held_licenses(asked: str, *tres: str) -> str | None:
    """`asked` is `vcs:2,verdi`. TRES have only the licences that the site tracks, but tell which of `a|b` it was."""
    tracked = next(filter(None, map(_TRES_LICENSE.findall, tres)), [])
    known = {name.lower() for name, _ in tracked}
    choices = [_LICENSE.findall(choice) for choice in asked.replace("(null)", "").split("|")]
    chosen = next((each for each in choices if any(name.lower() in known for name, _ in each)), choices[0])
    rest = [(name, count or 1) for name, count in chosen if name.lower() not in known]
    return license_text((name, float(count)) for name, count in (*tracked, *rest))


@functools.lru_cache(maxsize=2**14)
def tres_gpus(tres: str) -> tuple[float, str | None]:
    """`gres/gpu=2` and `gres/gpu:a100=2` are the same devices. A share of a GPU needs a whole one."""
    found = [(kind.lower(), model, float(count)) for kind, model, count in _TRES_GPU.findall(tres)]
    untyped = sum(count for kind, model, count in found if kind == "gpu" and not model)
    typed = sum(count for kind, model, count in found if kind == "gpu" and model)
    models = [(count, model) for _, model, count in found if model and count]
    shared = any(count for _, _, count in found)
    return untyped or typed or shared or math.nan, max(models)[1] if models else None


@functools.lru_cache(maxsize=2**10)
def gres_gpus(gres: str) -> tuple[float, str | None]:
    """`gpu`, `PER_NODE:gpu:2` or `gpu:tesla:2(IDX:0-1)`, as printed before 20.11."""
    found = [(float(count or 1), model) for model, count in _GRES_GPU.findall(gres)]
    total = sum(count for count, _ in found)
    return (total, max(found)[1] or None) if total else (math.nan, None)


@functools.lru_cache(maxsize=2**14)
def host_count(nodelist: str) -> tuple[float]:
    """`a[1-3,7],b` is five hosts."""

    def numbers(ranges: str) -> float:
        pairs = re.findall(r"(\d+)(?:-(\d+))?", ranges)
        return sum(abs(float(last or first) - float(first)) + 1 for first, last in pairs)

    hosts = _HOST.findall(nodelist)
    return (sum(math.prod(map(numbers, re.findall(r"\[([^\]]*)\]", host))) for host in hosts) or math.nan,)


def feature_names(constraints: str) -> tuple[str | None]:
    return (",".join(re.findall(r"(?<![*\w.:-])[\w.:-]+", constraints)) or None,)
