"""The GPUs and licences in an sbatch, srun or salloc command, as sacct's SubmitLine has it: without quotes."""

import math
import re
from collections import deque

import numpy as np
import pyarrow as pa

from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.licenses import per_distinct
from pipeline.schedulers.request import Directive, Script
from pipeline.schedulers.slurm import script
from pipeline.settings.model import Site
from pipeline.support.errors import HpccostError

_SIZING = re.compile(r"-[GLn]|--(gres($|=)|gpus|lic|n?tasks|tres-per-task|sockets)")
_NO_VALUE = re.compile(
    r"-[EHIkKlOQsuvWXZ]+|--(contiguous|exact|exclusive|get-user-env|hold|ignore-pbs|immediate|label|multi-prog|nice"
    r"|no-[a-z]+|overcommit|overlap|oversubscribe|parsable|preserve-env|propagate|pty|quiet|reboot|requeue|share"
    r"|spread-job|test-only|unbuffered|use-min-nodes|verbose|wait|x11|kill-on-bad-exit)"
)


def read_submit_lines(lines: Text, hosts: Array, site: Site) -> list[Array | pa.Array]:
    """Each job's GPUs, their model and its licences."""

    def read(options: str) -> tuple[float, str | None, str | None]:
        try:
            request = script.read(Script([Directive("", options.split())] if options else [], site, []))
        except HpccostError:
            return math.nan, None, None
        return request.num_gpus or math.nan, request.gpu_model, request.licenses

    asking = lines.only(lines.matches("gpu| -G| -L| --lic"))
    return Text.of(per_distinct(_sizing_options, asking, np.fmax(hosts, 1))).apply(read, float, str, str)


def _sizing_options(line: str, hosts: float) -> str | None:
    """The options that size the job.

    Those after the script's name belong to the script. After --wrap, a --gres can only be Slurm's.
    """
    words, kept = deque(line.split()[1:]), []
    while words and (word := words.popleft()).startswith("-"):
        if word.startswith("--wrap"):
            kept += re.findall(r" (--(?:gres|gpus-per-node)[= ]\S+)", " ".join(["", *words]))
            break
        if words and re.fullmatch(r"-\w|--[\w-]+", word) and not _NO_VALUE.fullmatch(word):
            word += f" {words.popleft()}"
        if _SIZING.match(word.partition(" ")[0]):
            kept.append(re.sub("[\"']", "", word))
    return " ".join([f"--nodes={hosts:.0f}", *kept]) if kept else None
