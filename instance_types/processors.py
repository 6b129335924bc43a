"""How fast a core is: on each EC2 family, and on a processor that a site names.

A score is HEPScore23 per physical core, with all cores busy and SMT off: the median over a generation's
models in the HEPiX Benchmarking Working Group's table of July 2026. What that table lacks is scaled by
ratios of single-core Geekbench 6 scores that Spare Cores measured on EC2, up to August 2026.
"""

import difflib
import re
from typing import NamedTuple

from instance_types.embedded import specifications
from instance_types.names import family

THREAD_SHARE = 0.6  # of a core's work, done by one of its two threads while both are busy


class Processor(NamedTuple):
    generation: str
    score: float


class UnknownProcessorError(ValueError):
    """The message names the nearest processors that are known."""


class _Generation(NamedTuple):
    score: float
    example: str
    spellings: str  # besides its name: a pattern over lower-case words with one space between them
    families: str = ""  # a pattern


def _scalable(generation: int, suffix: str = "[a-z]*") -> str:
    """A pattern for one generation of Xeon Scalable.

    Without a tier such as Gold, the number must follow "Xeon", and not be that of a Xeon 6 or a Xeon of 2009.
    """
    series = r"(?:bronze|silver|gold|platinum|max) ?[3-9]|xeon (?!6\d{3}[pe])[468]"
    return rf"(?:{series}){generation}\d\d{suffix}"


_E = r"e[357] ?\d{4}[a-z]? ?"
_EPYC = r"(?:epyc|amd) ?"
_GENERATIONS = {
    "Sandy Bridge": _Generation(12, "Xeon E5-2670", r"e5 ?\d{4}[lw]?(?! ?v ?\d)"),
    "Ivy Bridge": _Generation(12, "Xeon E5-2680 v2", _E + "v ?2", "[cmr]3|i2"),
    "Haswell": _Generation(16.9, "Xeon E5-2680 v3", _E + "v ?3", "[cm]4|d2|x1e?"),
    "Broadwell": _Generation(17.0, "Xeon E5-2680 v4", _E + "v ?4", "r4|i3|h1"),
    "Skylake": _Generation(19.4, "Xeon Gold 6148", _scalable(1), r"[mr]5d?|c5n|z1d|t3|i3en|p3dn|u-\d+tb1"),
    "Cascade Lake": _Generation(
        19.3, "Xeon Gold 6248", _scalable(2), "c5d?|[mr]5(d?n|b|zn)|x2iezn|d3(en)?|g4dn|p4de?|inf1|vt1"
    ),
    # The H models are Cooper Lake, which has no score.
    "Ice Lake": _Generation(
        23.8, "Xeon Platinum 8358", _scalable(3, "(?!h)[a-z]*"), "([cmr]|hpc)6id?n?|x2ie?dn|i4i|trn1n?"
    ),
    "Sapphire Rapids": _Generation(25.7, "Xeon Platinum 8480+", _scalable(4), "[cmr]7i.*|u7i.*|p5en"),
    "Emerald Rapids": _Generation(27.6, "Xeon Platinum 8592+", _scalable(5), "i7ie?|g7e|p6-b[23]00"),
    "Granite Rapids": _Generation(25.7 * 1.15, "Xeon 6972P", r"6[579]\d\dp", "[cmrxt]8i.*|g7"),
    "Naples": _Generation(15.1, "EPYC 7601", _EPYC + r"7\w\w1p?|zen ?1", "[mr]5ad?|t3a"),
    "Rome": _Generation(20.6, "EPYC 7742", _EPYC + r"7\w\w2p?|zen ?2", "c5ad?|g5"),
    "Milan": _Generation(24.7, "EPYC 7763", _EPYC + r"7\w\w3[px]?|zen ?3", "([cmr]|hpc)6a|gr?6[ef]?|p5e?|inf2|f2"),
    "Genoa": _Generation(30.5, "EPYC 9654", _EPYC + r"9\w\w4[a-z]?|zen ?4|bergamo", "([cmr]|hpc)7a"),
    "Turin": _Generation(34.6, "EPYC 9655", _EPYC + r"9\w\w5[a-z]?|zen ?5", "([cmrx]|hpc)8a.*"),
    "Neoverse N1": _Generation(
        16.4, "Ampere Altra", "altra|graviton ?2", "[cmr]6g[dn]?|x2gd|t4g|g5g|i[ms]?4g(e?n)?"
    ),
    "Neoverse V1": _Generation(29.8 * 0.81, "Graviton3", "graviton ?3e?", "([cmr]|hpc)7g[dn]?"),
    "Neoverse V2": _Generation(29.8, "NVIDIA Grace", "grace|graviton ?4", "[cmrxi]8g[bden]?"),
}  # fmt: skip
# Families with a faster clock than their generation's: the generation they were measured against, and the ratio.
_FASTER = {
    "z1d": ("Cascade Lake", 1.11),
    "m5zn": ("Cascade Lake", 1.31),
    "x2iezn": ("Cascade Lake", 1.31),
    "r7iz": ("Sapphire Rapids", 1.17),
    "m8azn": ("Turin", 1.10),
    "x8aedz": ("Turin", 1.10),
}


def processor_of(instance_type: str) -> Processor | None:
    """Of a type or a family. None where its generation has no score."""
    name = family(instance_type.lower())
    for generation, facts in _GENERATIONS.items():
        if re.fullmatch(facts.families, name) and name:
            against, ratio = _FASTER.get(name, (generation, 1))
            return Processor(generation, _GENERATIONS[against].score * ratio)
    return None


def clock_ghz(instance_type: str) -> float | None:
    """The sustained clock speed that AWS states."""
    return specifications().get(instance_type.lower(), {}).get("ghz")


def identify(text: str) -> Processor:
    """The processor that `text` names, as lscpu or a quote prints it, or by its generation."""
    plain = re.sub(r"\((r|tm)\)|\b(cpu|processor|scalable)s?\b", " ", text.lower().replace("_", " "))
    words = " ".join(re.findall("[a-z0-9]+", plain))
    named = [
        Processor(name, facts.score)
        for name, facts in _GENERATIONS.items()
        if re.search(rf"\b(?:{name.lower().replace(' ', ' ?')}|{facts.spellings})\b", words)
    ]
    if len(named) == 1:
        return named[0]
    if named:
        raise UnknownProcessorError(
            f"{text!r} names {' and '.join(each.generation for each in named)}. Name one."
        )
    known = {name.lower(): name for name in _GENERATIONS}
    known |= {facts.example.lower(): f"{facts.example} ({name})" for name, facts in _GENERATIONS.items()}
    nearest = ", ".join(known[name] for name in difflib.get_close_matches(words, known, cutoff=0))
    raise UnknownProcessorError(
        f"No speed is known for the processor {text!r}. Nearest names: {nearest}. "
        f"A generation will do: {', '.join(_GENERATIONS)}."
    )
