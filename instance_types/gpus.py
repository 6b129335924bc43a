"""GPU models, as sites and AWS spell them, ranked into classes."""

import re

# Weakest first. Cards that AWS does not sell join the class nearest in memory and speed.
_MODELS = {
    "T4": r"t4g?|k[248]0|k520|m[46]0|p4|p40|p100|p[2456]000|(gtx|rtx)?[12]0[678]0|titan|v520",
    "A10G": r"a10g?|l4|v100|a16|a30|a[45][05]00|rtx[568]000|rtxpro4[05]00|(rtx)?[34]0[6-9]0",
    "L40S": r"l40|a40|a6000|6000ada|rtxpro\w*?6000|(rtx)?5090",
    "A100": r"a[18]00|mi2[15]0",
    "H100": r"h[18]00|gh200|mi300",
    "H200": r"h200",
    "B200": r"g?b[123]00",
}
GPU_CLASSES = tuple(_MODELS)
# The weakest class whose cards hold a MIG slice of up to so many GB.
_SLICE_CLASSES = {16: "T4", 24: "A10G", 48: "L40S", 80: "H100", 141: "H200"}
_SLICE = re.compile(r"(?<![a-z0-9])\dg[._](\d+)gb")
_PATTERNS = [
    re.compile(rf"(?<![a-z0-9])(nvidia|tesla|geforce|quadro|gpu)*({models})(?!\d)")
    for models in _MODELS.values()
]


def gpu_class(model: str | None) -> int | None:
    """The index in `GPU_CLASSES` of the strongest card that `model` names, such as `tesla_v100-sxm2`.

    A MIG slice, such as `a100_3g.20gb`, needs only a card with its memory.
    """
    text = (model or "").lower()
    text = re.sub(r"(?<=rtx)[-_ ]|(?<=pro)[-_ ]|(?<=server)[-_ ]|[-_ ](?=ada)", "", text).replace("rtxa", "a")
    text = text.replace("rtx6000ada", "6000ada")
    card = max((rank for rank, pattern in enumerate(_PATTERNS) if pattern.search(text)), default=None)
    if not (mig := _SLICE.search(text)):
        return card
    enough = [GPU_CLASSES.index(name) for gb, name in _SLICE_CLASSES.items() if gb >= int(mig[1])]
    return min(enough if card is None else [*enough, card], default=None)
