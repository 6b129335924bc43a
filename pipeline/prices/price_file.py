"""The price file: a CSV that users edit."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from instance_types.columns import ARCHITECTURES, PRICE_COLUMNS, REQUIRED_COLUMNS, SCHEMA
from instance_types.embedded import specifications
from instance_types.provenance import SNAPSHOT, with_derived_marks
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.tables import Rows, read_csv, write_csv

MAX_ROWS = 200_000  # AWS sells about 25,000 pairs of region and type

_KEY = ("region", "instance_type")
_DEFAULTS = {"gpus": 0, "efa": False, "arch": "x86_64", "gpu_model": None, "gpu_memory_gib": None}
_ARCH_ALIASES = {"amd64": "x86_64", "x86-64": "x86_64", "x86": "x86_64", "aarch64": "arm64", "arm": "arm64"}
_SNAPSHOT_DATE = re.compile(rf"{re.escape(SNAPSHOT)} .*(\d{{4}}-\d\d-\d\d)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def read_price_file(path: Path) -> pa.Table:
    """Every row, checked, with all the columns of `SCHEMA`."""
    first_seen: dict[tuple[str, str], tuple[Rows, int]] = {}
    tables = []
    for rows in read_csv(path, SCHEMA, REQUIRED_COLUMNS):
        if len(first_seen) + len(rows) > MAX_ROWS:
            raise HpccostError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a price file.")
        columns = _checked_columns(rows)
        for row, key in enumerate(zip(*(columns[name].to_pylist() for name in _KEY), strict=True)):
            if key in first_seen:
                earlier, at = first_seen[key]
                problem = f"is already priced for {key[0]} on {earlier.cells.place(at)}. Keep one of the two."
                rows.fail(row, "instance_type", problem)
            first_seen[key] = rows, row
        tables.append(pa.table(columns | _filled_in(columns), SCHEMA))
    if not first_seen:
        raise HpccostError(f"{path} has no prices. Start from `hpccost prices show -o FILE`.")
    return with_derived_marks(pa.concat_tables(tables))


def write_price_file(table: pa.Table, path: Path, outputs: Outputs) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".json", ".parquet", ".gz"):
        raise HpccostError(f"A price file is CSV, not {path.suffix}. Name it {path.stem}.csv.")
    write_csv(outputs.stage(path), [table], SCHEMA)


def _checked_columns(rows: Rows) -> dict[str, pa.Array]:
    columns = {name: rows.column(name) for name in SCHEMA.names}
    for name, column in columns.items():
        if pa.types.is_string(column.type):
            text = pc.utf8_trim_whitespace(pc.replace_substring_regex(column, r"[\s\p{Z}]+", " "))
            rows.refuse(pc.match_substring_regex(text, r"\p{Cc}"), name, "holds a control character.")
            columns[name] = _null_where(text, "")
        elif not pa.types.is_boolean(column.type):
            rows.refuse(pc.less(column, 0), name, "is negative.")
    for name in (*_KEY, "arch"):
        columns[name] = pc.utf8_lower(columns[name])
    for name in (*_KEY, "vcpus", "cores", "memory_gib"):
        rows.refuse(columns[name].is_null(), name, "needs a value.")
    for name in ("vcpus", "cores", "memory_gib"):
        rows.refuse(pc.equal(columns[name], 0), name, "must be above zero.")
    rows.refuse(
        pc.greater(columns["cores"], columns["vcpus"]),
        "cores",
        "is more than the row's vcpus. A vCPU is a hardware thread, so a core has one or two.",
    )
    arch = [_ARCH_ALIASES.get(name, name) for name in columns["arch"].to_pylist()]
    rows.refuse([name not in (None, *ARCHITECTURES) for name in arch], "arch", "is neither x86_64 nor arm64.")
    columns["arch"] = pa.array(arch, pa.string())
    for name in (*PRICE_COLUMNS, "gpu_memory_gib"):
        columns[name] = _null_where(columns[name], 0)
    return columns


def _null_where(column: pa.Array, value: object) -> pa.Array:
    return pc.if_else(pc.equal(column, value), None, column)


def _filled_in(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Specifications that the file leaves empty, and dates that a spreadsheet has respelled."""
    known = [specifications().get(name, {}) for name in columns["instance_type"].to_pylist()]
    filled = {
        name: pc.coalesce(
            columns[name], pa.array([each.get(name, default) for each in known], columns[name].type)
        )
        for name, default in _DEFAULTS.items()
    }
    for name in ("gpu_model", "gpu_memory_gib"):
        filled[name] = pc.if_else(pc.greater(filled["gpus"], 0), filled[name], None)
    dates = map(_date, columns["as_of"].to_pylist(), columns["source"].to_pylist(), strict=True)
    return filled | {"as_of": pa.array(dates, pa.string())}


def _date(as_of: str | None, source: str | None) -> str | None:
    if typed := _ISO_DATE.match(as_of or ""):
        return typed[0]
    cited = _SNAPSHOT_DATE.match(source or "")
    return cited[1] if cited else as_of
