"""Finding a script's directives by each scheduler's rules."""

import dataclasses
import re
import shlex
from pathlib import Path

from pipeline.jobs.columns import MAX_CORES, MAX_MEM_GB, MAX_RUN_SECONDS
from pipeline.jobs.parse_settings import site_for_parsing
from pipeline.schedulers.contract import Dialect
from pipeline.schedulers.registry import DIALECTS
from pipeline.schedulers.request import Directive, Request, Script
from pipeline.settings.model import Config
from pipeline.support.errors import HpccostError

MAX_SCRIPT_BYTES = 4 << 20  # Slurm's own default limit
MAX_DIRECTIVE_CHARACTERS = 100_000

_DASHES = "\u2010-\u2015\u2212"  # what word processors and web pages make of - and --
_BEFORE_COMMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^#]|(?<!\s)#)*""")


def read_script(path: Path, config: Config) -> Request:
    lines = _lines(path)
    found = {dialect: _scan(lines, dialect) for dialect in DIALECTS}
    present = sorted((each for each in DIALECTS if found[each][0]), key=lambda each: min(found[each][0]))
    if not present:
        passed_over = [note for _, notes in found.values() for note in notes]
        *first, last = (dialect.prefix for dialect in DIALECTS if not dialect.statements)
        problem = f"{path} has no {', '.join(first)} or {last} directives, and is no submit file."
        raise HpccostError(" ".join([problem, *passed_over]))
    dialect, *others = present
    texts, notes = found[dialect]
    notes += [
        f"The {dialect.prefix} directives come first, so the {each.prefix} ones were not read."
        for each in others
    ]
    if sum(map(len, texts.values())) > MAX_DIRECTIVE_CHARACTERS:
        raise HpccostError(
            f"{path} is over the limit of {MAX_DIRECTIVE_CHARACTERS:,} characters of directives."
        )
    directives = [
        _directive(f"{path}, line {number}", text, dialect, notes) for number, text in texts.items()
    ]
    request = dialect.read(Script(directives, site_for_parsing(config), notes))
    for what, amount, limit in (
        ("cores", request.num_cores, MAX_CORES),
        ("hosts", request.num_hosts, MAX_CORES),
        ("GPUs", request.num_gpus, MAX_CORES),
        ("GiB of memory", request.mem_gb, MAX_MEM_GB),
        ("seconds", request.time_limit_seconds, MAX_RUN_SECONDS),
    ):
        if (amount or 0) > limit:
            raise HpccostError(f"{path} asks for more than the limit of {limit:,} {what}.")
    if request.licenses:
        notes.append(f"The job holds these licence tokens, which are not in the price: {request.licenses}.")
    return dataclasses.replace(request, notes=tuple(dict.fromkeys(notes)))


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_SCRIPT_BYTES + 1)
    except OSError as error:
        raise HpccostError(f"Cannot read the script {path}: {error.strerror}.") from error
    if len(text) > MAX_SCRIPT_BYTES:
        raise HpccostError(
            f"{path} is too large for a job script: the limit is {MAX_SCRIPT_BYTES >> 20} MiB."
        )
    return text.split("\n")


def _scan(lines: list[str], dialect: Dialect) -> tuple[dict[int, str], list[str]]:
    """The text of each directive by line number, and a note on those that the scheduler would not see."""
    if dialect.statements:
        return dialect.statements(lines), []
    directive = re.compile(
        rf"(\s*){re.escape(dialect.prefix)}(?=\s*[-{_DASHES}]|\s+(?:het|pack)job\b|(?<!\$)\s+[\w-]+=)(.*)"
    )
    mistyped = re.compile(rf"\s*{re.escape(dialect.prefix)}(?:(?<!\$):?\s+|:\s*)[-\w]", re.IGNORECASE)
    texts: dict[int, str] = {}
    unseen: dict[str, int] = {}
    past_header = False
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if not (found := directive.match(line)):
            past_header |= line.strip()[:1] not in ("", "#") and (number, line[:1]) != (1, ":")
            if mistyped.match(line):
                unseen.setdefault(f"departs from the form `{dialect.prefix} -option`", number)
        elif past_header and dialect.stops_at_first_command:
            unseen.setdefault("follows the first command", number)
        elif found[1] and not dialect.may_be_indented:
            unseen.setdefault("is indented", number)
        else:
            parts = [found[2]]
            while parts[-1].endswith("\\") and dialect.continues_after_backslash:
                parts[-1:] = [parts[-1][:-1], next(numbered, (0, ""))[1]]
            texts[number] = "".join(parts)
    return texts, [
        f"A {dialect.prefix} line does not count if it {why}, as line {number} does."
        for why, number in unseen.items()
    ]


def _directive(where: str, text: str, dialect: Dialect, notes: list[str]) -> Directive:
    if dialect.statements:
        return Directive(where, [text])
    text = _BEFORE_COMMENT.findall(text)[0]
    try:
        words = shlex.split(text, comments=not dialect.comments_need_a_blank)
    except ValueError as error:
        raise HpccostError(f"{where}: the directive has an unclosed quote or ends in a backslash.") from error
    if re.match(r"\w[\w-]*=", words[0]) or any(re.match(rf"[{_DASHES}]+[A-Za-z]", word) for word in words):
        raise HpccostError(f"{where}: an option must start with a plain - or --. Type it again.")
    if (hidden := text.partition("#")[2]).count(" -") and "#" not in "".join(words):
        notes.append(f"A # starts a comment even inside a word, so {hidden[:60]!r} was passed over.")
    return Directive(where, words)
