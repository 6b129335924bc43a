import csv
import gzip
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from pipeline.support.errors import HpccostError
from pipeline.tables import iso_text, read_csv, write_csv

SCHEMA = pa.schema([("name", pa.string()), ("cores", pa.int32()), ("price_usd", pa.float64())])
CLEAN = [("small", 2, 0.5), ("big one", 1024, 1234.125), ("none", None, None)]


def read(tmp_path, content):
    path = tmp_path / "sheet.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    sheet = read_csv(path, SCHEMA, ["name", "cores"])
    batches = sheet.map(lambda rows: [rows.column(name).to_pylist() for name in SCHEMA.names])
    return [row for columns in batches for row in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        "name,cores,price_usd\nsmall,2,0.5\nbig one,1024,1234.125\nnone,,",
        "\ufeffname,cores,price_usd\r\nsmall,2,0.5\r\nbig one,1024,1234.125\r\nnone,,\r\n\r\n",
        "name,cores,price_usd\rsmall,2,0.5\rbig one,1024,1234.125\rnone,,\r",
        "sep=;\nName;CORES;Price (USD)\nsmall;2;0,5\nbig one;1.024;1.234,125\nnone;;\n;;\n",
        "Prices, by name\n\nname\tcores\tprice_usd\n"
        "small\t2.0\t5e-1\n  \nbig one\t1024\t1234.125\nnone\tn/a\tNaN\n",
        'name,cores,price_usd,\nsmall,2,$0.50,\nbig one,"1,024","1,234.125",\nnone,,,\n',
        "name | cores | price_usd\nsmall | 2 | 0,5\nbig one | 1\u00a0024 | 1 234,125\nnone | | \n",
        'note,price_usd,cores,name\n"two\nlines",.5,2,"small"\n5" disk,1234.125,1024,big one\n,,,none\n',
        gzip.compress(b"name,cores,price_usd\nsmall,2,0.5\nbig one,1024,1234.125\nnone,,\n", mtime=0),
    ],
)
def test_saved_forms_read_as_the_clean_file(tmp_path, content):
    assert read(tmp_path, content) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("hello\nworld\n", "no header line with the columns name, cores"),
        ("name,core,price_usd\n", "no column cores. Is 'core' meant"),
        ("name,cores,Cores\n", "cores twice"),
        ('Title\nname,cores\n"a\nb",1\n\n,\nc,many\n', "line 7, column cores: 'many' is not a number"),
        ("name,cores\na,1.5\n", "line 2, column cores: '1.5' is not a whole number"),
        ("name,cores\na,1\nb,1e12\n", "line 3, column cores: '1e12' is too large"),
        ("name,cores,price_usd\na,1,inf\n", "'inf' is not a finite number"),
        ("name;cores;price_usd\na;1;1.024\n", "'1.024' could have a decimal mark or a thousands separator"),
        ('name,cores,price_usd\na,1,"1,024"\n', "'1,024' could have a decimal mark"),
        ("name;cores;price_usd\na;1;0.5\nb;1;0.7\nc;1;0,5\n", "line 4.*'0,5' does not use the decimal mark"),
        ("name,cores,price_usd\na,1,0,5\n", "line 2.* has 4 cells for 3 columns"),
        ("name,cores,price_usd\na,1,1\nb,", "line 3.*cut short"),
        ('name,cores,note\na,1,"open\nb,2,x\nc,3,y\n', "line 2: a quote is never closed"),
        ('name,cores\n"a,1\nb,2\n', "line 2: a quote is never closed"),
        (b"name,cores\na,1\ncaf\xe9,2\n", "line 3 is not UTF-8"),
        (b"\xd0\xcf\x11\xe0", "CSV UTF-8"),
        (gzip.compress(b"name,cores\n" + b"a,1\n" * 99, mtime=0)[:-9], "archive is damaged"),
    ],
)
def test_messages_name_the_cause(tmp_path, content, message):
    with pytest.raises(HpccostError, match=message):
        read(tmp_path, content)


def test_the_decimal_mark_and_line_numbers_hold_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.tables.files.BLOCK_BYTES", 64)
    content = "name;cores;price_usd\r\n" + '"a\nb";1;1.500\r\n' * 50 + "z;1;0,5\r\n"
    assert read(tmp_path, content) == [("a\nb", 1, 1500)] * 50 + [("z", 1, 0.5)]
    with pytest.raises(HpccostError, match="line 103, column cores"):
        read(tmp_path, content + "z;x;1")


def test_an_endless_line_is_refused(tmp_path):
    with pytest.raises(HpccostError, match="line 2 is over the limit"):
        read(tmp_path, gzip.compress(b"name,cores\n" + b"x" * 20_000_000, 1))


def test_written_text_is_inert_and_reads_back(tmp_path):
    choose = random.Random(3)
    names = ["".join(choose.choices("=+-@'\" \t\r\n;aé", k=choose.randrange(4))) + "x" for _ in range(2000)]
    rows = [
        (name, choose.randrange(-5, 5), choose.uniform(-1, 1) * 10 ** choose.randint(-9, 9)) for name in names
    ]
    table = pa.table(list(zip(*rows, strict=True)), schema=SCHEMA)
    coded = table.set_column(0, "name", table["name"].dictionary_encode())
    write_csv(tmp_path / "out.csv", [table[:7], coded[7:]], SCHEMA)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        assert not [row for row in csv.reader(file) if row[0][0] in "=+-@\t\r "]
    assert read(tmp_path, (tmp_path / "out.csv").read_bytes()) == rows


def test_written_form(tmp_path):
    table = pa.table(
        {
            "when": pa.array([1772352000, None], pa.timestamp("s", "UTC")),
            "name": ["=1+1", "a,b"],
            "x": pa.nulls(2, pa.int32()),
            "y": pa.nulls(2, pa.string()),
            "cost": [-1.5, float("nan")],
            "spot": [True, None],
        }
    )
    write_csv(tmp_path / "out.csv", [table, table[:0]], table.schema)
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["when", "name", "x", "y", "cost", "spot"],
        ["2026-03-01T08:00:00Z", "'=1+1", "", "", "-1.5", "true"],
        ["", "a,b", "", "", "", ""],
    ]


@pytest.mark.parametrize(("name", "line"), [("a b", "a b,1"), ("a;=1", '"a;=1",1'), ("a\t=1", '"a\t=1",1')])
def test_text_is_quoted_where_a_spreadsheet_might_split_it(tmp_path, name, line):
    table = pa.table({"name": [name], "cores": [1]})
    write_csv(tmp_path / "out.csv", [table], table.schema)
    assert (tmp_path / "out.csv").read_text() == f"name,cores\n{line}\n"


def test_missing_timestamps_stay_empty_in_any_slice():
    times = pa.array([None, 86_399, None, None, 0, None, 86_400, None, None, 1], pa.timestamp("s", "UTC"))
    expected = [time and f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in times.to_pylist()]
    for first, last in ((0, 10), (3, 10), (2, 4), (5, 5)):
        assert iso_text(times[first:last]).to_pylist() == expected[first:last]


def test_timestamps_agree_with_strftime(tmp_path):
    choose = random.Random(4)
    times = [
        datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=choose.randrange(2**32)) for _ in range(999)
    ]
    table = pa.table({"time": times})
    write_csv(tmp_path / "out.csv", [table[5:]], table.schema)
    assert (tmp_path / "out.csv").read_text().split()[1:] == [f"{t:%Y-%m-%dT%H:%M:%SZ}" for t in times[5:]]
