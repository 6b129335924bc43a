"""sacct's output without `--parsable`: padded columns under a row of dashes, long values cut off by `+`.

The export is refused if a run's price depends on a cut value that no other column supplies:

- JobIDRaw supplies JobID, which steps do not need. Nothing supplies Start. End and Elapsed supply each
  other.
- AllocCPUS or NCPUS supplies the cores of AllocTRES.
- ReqTRES or ReqMem supplies its memory, which can be less than an exclusive job held.
- ReqTRES supplies its GPUs, and so does `site.gpus` as a map or `none`. Without those, the job has no GPUs,
  unless the value shows a `gres` or the partition is named for GPUs or a card. Then the export is refused.

A cut User, Account or Partition is kept as printed. Any other cut value is left empty.
"""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from pipeline.logs.formats import PADDING, Block, Head, Reader, Unreadable
from pipeline.logs.records import Fields, Note, Options, Records, Runs
from pipeline.logs.scan.text import Array, Text
from pipeline.schedulers.slurm.fields import check_columns, refusal, runs_of
from pipeline.settings.model import Site

_DASHES = re.compile(rb"-+(?: -+)+")
_HEADERLESS = re.compile(rb"\d+\S* [^|]*( \d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)+ [^|]*\d:\d\d:\d\d( |$)")
_FULL_TIME = r"^(\d{9,10}$|\d{4}\D\d\d?\D\d\d?\D\d\d?:\d\d:\d\d)"
# Columns in which a cut value is worse than none. In the others it still serves as a label.
_EXACT = """
    jobid jobidraw cluster submit eligible start end elapsed elapsedraw suspended timelimit timelimitraw ncpus
    alloccpus reqcpus nnodes allocnodes reqnodes ntasks reqmem maxrss averss tresusageintot totalcpu usercpu systemcpu
    nodelist constraints allocgres reqgres exitcode alloctres reqtres licenses
""".split()  # noqa: SIM905
_SAMPLED_ROWS = 200
_CUT_NOTE = Note(
    "",
    "The fixed-width export cuts off the allocation, so other columns were used. Requests can be smaller, "
    "and GPUs that only the allocation shows are not counted.",
)


def recognise(head: Head) -> Reader | None:
    lines = list(head.lines())
    for (offset, _), (dashes_at, dashes) in itertools.pairwise(lines):
        if _DASHES.fullmatch(dashes):
            spans = tuple(found.span() for found in re.finditer(rb"-+", dashes))
            titles = head.data[offset:dashes_at]
            names = tuple(titles[first:end].strip().lower().decode(errors="replace") for first, end in spans)
            if {"jobid", "jobidraw", "alloccpus", "ncpus", "alloctres"}.intersection(names):
                check_columns(names)
                reader = Fixed(names, spans, offset=offset)
                # Refused here, a file in a folder is passed over; refused later, it stops the run.
                reader.fields(Block(head.data[offset : head.data.rfind(b"\n") + 1]), head.site)
                return reader
    if head.forced or (lines and _HEADERLESS.match(lines[0][1][:2000])):
        raise refusal("lacks the header and the row of dashes that fixed-width sacct output begins with")
    return None


@dataclass(frozen=True)
class Fixed(Reader):
    chunk_lines = 50_000  # a line takes more memory here than in other forms
    joinable = False  # a last line without its line break is how a cut file is known
    padded = True

    names: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]

    def read(self, block: Block, options: Options) -> Runs:
        fields, cut_allocation = self.fields(block, options.site)
        runs = runs_of(fields, options)
        runs.notes[_CUT_NOTE] = np.isin(runs.fields.rows, fields.rows[cut_allocation])
        return runs

    def fields(self, block: Block, site: Site) -> tuple[Fields, Array]:
        """The usable values, and the rows whose AllocTRES is cut."""
        records, lines = self._records(block)
        lines = lines.take(rows := records.undecided())
        values, cut = {}, {}
        for name, (first, end) in zip(self.names, self.spans, strict=True):
            cell = lines.slice(first, end)
            values[name] = cell.strip(b" ")
            cut[name] = (cell.lengths == end - first) & (cell.byte(-1) == ord("+"))
        logged = Fields.of(records, values, rows)
        cut = {name: mask for name, mask in cut.items() if mask.any()}
        usable = _usable(logged, cut)
        fields = Fields.of(records, values | usable, rows)
        _check(logged, fields, cut, site)
        return fields, cut.get("alloctres", np.zeros(len(rows), bool))

    def _records(self, block: Block) -> tuple[Records, Text]:
        """Also the lines with their leading blanks, since sacct pads by bytes."""
        records = Records(text := block.lines())
        lines = block.spans(
            np.append(0, block.newlines + 1)[np.searchsorted(block.newlines, text.start)], text.end
        )
        width = self.spans[-1][1]
        aligned = lines.lengths <= width
        for _, end in self.spans[:-1]:
            aligned &= (lines.byte(end) | ord(" ")) == ord(" ")  # a blank, or 0 past the line's end
        if len(lines) and block.data.find(b"\n", lines.end[-1]) < 0:
            aligned[-1] &= len(block.data.rstrip(PADDING[1:])) - lines.start[-1] >= width
        records.reject(~aligned, "the values do not line up with the columns, or the line is cut short")
        for row in np.flatnonzero(text.starts_with(b"-")).tolist():
            if _DASHES.fullmatch(text[row]):  # exports that were joined repeat their header
                titles = lines[max(row - 1, 0)].lower().decode(errors="replace")
                if row and tuple(titles[first:end].strip() for first, end in self.spans) != self.names:
                    raise Unreadable("joins sacct exports with different columns. Give each as its own file.")
                records.ignore(np.arange(max(row - 1, 0), row + 1))
        return records, lines


def _usable(logged: Fields, cut: dict[str, Array]) -> dict[str, Text]:
    """What is left of the columns that have cut values."""
    usable = {name: logged[name].only(~mask) for name, mask in cut.items() if name in _EXACT}
    if "state" in cut:
        states = pc.replace_substring_regex(logged["state"].strings(), r"^OUT_OF_M.*", "OUT_OF_MEMORY")
        usable["state"] = Text.of(states)
    if "nodelist" in cut:
        usable["nodelist"] = Text.of(
            pc.if_else(logged["nodelist"].matches("^none a"), "None", usable["nodelist"].strings())
        )
    if "jobid" in cut:
        ids, raw = logged["jobid"], usable.get("jobidraw", logged["jobidraw"])
        told = ~cut["jobid"] | ids.contains(b".") | ids.contains(b"[")  # a step or a range, whatever follows
        usable["jobid"] = Text.of(pc.if_else(told, ids.strings(), raw.strings()))
    for name in cut.keys() & {"alloctres", "reqtres"}:
        whole_items = pc.replace_substring_regex(logged[name].strings(), r"(^|,)[^,]*\+$", "")
        # Where GPUs may be hidden, a whole ReqTRES says more than the start of AllocTRES.
        yields = (
            cut[name]
            & ~_shows_gpus(logged[name])
            & logged["reqtres"].present
            & ~cut.get("reqtres", np.False_)
        )
        usable[name] = Text.of(whole_items).only(~yields)
    return usable


def _shows_gpus(tres: Text) -> Array:
    """Items are in alphabetical order, so by `mem` or `node` every GPU has been listed."""
    return tres.matches(r"^[^+]+$|,[mn]|gres/gpu=\d+,")


def _check(logged: Fields, fields: Fields, cut: dict[str, Array], site: Site) -> None:
    """Refuse an export in which a run's price depends on a value that is cut off."""
    origin = next(name for name in ("start", "end", "submit") if name in logged)
    starts = logged[origin].take(np.arange(min(len(logged), _SAMPLED_ROWS)))
    starts = starts.take(starts.matches(r"\d"))
    if len(starts) and origin not in cut and not starts.matches(_FULL_TIME).any():
        raise refusal("has times that are relative or lack the year first or the seconds")
    if not cut:
        return
    ids = logged["jobid" if "jobid" in logged else "jobidraw"]
    ran = ids.starts_with(b"0123456789") & ~ids.contains(b".") & ~ids.contains(b"[")
    ran &= ~logged["start"].starts_with(b"NU") & ~logged["nodelist"].matches("^none")

    def given(*names: str) -> Array:
        return np.asarray(np.logical_or.reduce([fields[name].present for name in names]))

    def in_tres(key: str, *names: str) -> Array:
        return np.asarray(
            np.logical_or.reduce([fields[name].pairs(b",", (key,))[key].present for name in names])
        )

    tres = ("alloctres", "reqtres")
    ends, counts = ("end", "elapsed", "elapsedraw"), ("ncpus", "alloccpus")
    asked = ~np.logical_or.reduce([logged[name].present for name in (*counts, "alloctres")])
    cores = (
        given(*counts)
        | in_tres("cpu", "alloctres")
        | (asked & (given("reqcpus") | in_tres("cpu", "reqtres")))
    )
    gpus = given("allocgres", "reqgres") | _shows_gpus(logged["alloctres"]) | _shows_gpus(logged["reqtres"])
    gpu_job = (
        logged["partition"].matches("gpu|(^|[^a-z])([ahv]100|h200|l40)")
        | logged["alloctres"].matches(",g")
        | logged["reqtres"].matches(",g")
    )
    needs = {
        "job id": (("jobid", "jobidraw"), given("jobid" if "jobid" in logged else "jobidraw")),
        "start": ((origin,), given(origin)),
        "run time": (ends, given(*ends) if origin == "start" else given("elapsed", "elapsedraw")),
        "core count": ((*counts, "reqcpus", *tres), cores),
        "memory": (("reqmem", *tres), given("reqmem") | in_tres("mem", *tres)),
        "GPU count": ((*tres, "allocgres", "reqgres"), gpus | ~gpu_job | (site.gpus != "auto")),
    }
    for what, (names, known) in needs.items():
        for name in filter(cut.__contains__, names):
            if len(rows := np.flatnonzero(ran & cut[name] & ~known)):
                value = logged[name][rows[0]][:40].decode(errors="replace")
                unless = " and site.gpus does not give it" if what == "GPU count" else ""
                raise refusal(f"is fixed-width sacct output that cuts off the {what} ({value!r}){unless}")
