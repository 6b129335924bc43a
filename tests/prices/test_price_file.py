import pandas as pd
import pytest

from instance_types import PLAN_COLUMNS, SCHEMA
from instance_types.embedded import snapshot
from pipeline import HpccostError, load_config, show_prices
from pipeline.prices import load_prices, price_file

HEADER = "region,instance_type,vcpus,cores,memory_gib,gpus,on_demand"
GOOD = "us-east-2,own.box,8,4,32,0,0.5"


@pytest.fixture
def load(tmp_path):
    def run(*lines):
        path = tmp_path / "mine.csv"
        path.write_text("\n".join(lines) + "\n")
        return load_prices(load_config(None, {"prices.catalog": str(path)}))

    return run


@pytest.fixture
def reimport(load, tmp_path):
    """Export the default region, edit it, and read it back."""

    def run(edit):
        show_prices(output=tmp_path / "export.csv")
        return load(edit(pd.read_csv(tmp_path / "export.csv")).to_csv(index=False))

    return run


def test_export_reads_back_exactly(tmp_path):
    show_prices(all_regions=True, output=tmp_path / "all.csv")
    order = [("region", "ascending"), ("instance_type", "ascending")]
    assert price_file.read_price_file(tmp_path / "all.csv").sort_by(order).equals(snapshot().sort_by(order))


def test_required_columns_are_enough(load):
    catalog = load(HEADER, GOOD, "us-east-2,p4d.24xlarge,96,48,1152,8,20", "us-east-2,c7g.large,2,2,4,0,0.07")
    assert catalog.table.schema == SCHEMA
    assert catalog.table.select(["efa", "arch", "gpu_model", "spot"]).to_pydict() == {
        "efa": [False, True, False],
        "arch": ["x86_64", "x86_64", "arm64"],
        "gpu_model": [None, "A100", None],
        "spot": [None] * 3,
    }
    assert (catalog.source, catalog.as_of, catalog.notes) == ("mine.csv", "undated", ())


def test_stated_specifications_win(load):
    table = load(f"{HEADER},efa,arch", "us-east-2,hpc7a.96xlarge,8,8,16,0,1,false,AArch64").table
    assert table.select(["cores", "efa", "arch"]).to_pylist() == [{"cores": 8, "efa": False, "arch": "arm64"}]


def test_zero_and_empty_mean_not_sold(load):
    table = load(
        f"{HEADER},spot", f"{GOOD},0", "us-east-2,b.box,1,1,1,0,0,", "us-east-2,c.box,1,1,1,,,0.1"
    ).table
    assert table["on_demand"].to_pylist() == [0.5, None, None]
    assert table["spot"].to_pylist() == [None, None, 0.1]


def test_a_sheet_as_people_save_it(load):
    saved = load(
        "\ufeffOur prices",
        "",
        "On Demand;Region;Instance Type;vCPUs;Cores;Memory (GiB);GPUs;Remark",
        "0,5; US-East-2 ;Own.Box;8;4;32;0;agreed",
        ";;;;;;;",
    )
    assert saved.table.equals(load(HEADER, GOOD).table)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("us-east-2,OWN.box,8,4,32,0,0.6", "instance_type.*already priced for us-east-2 on line 2"),
        ("us-east-2,b.box,8,4,32,0,-1", "on_demand.*negative"),
        ("us-east-2,b.box,8,4,32,0,cheap", "on_demand.*not a number"),
        ("us-east-2,b.box,8,4,32,0,inf", "on_demand.*not a finite"),
        ("us-east-2,b.box,4,8,32,0,1", "cores.*more than the row's vcpus"),
        ("us-east-2,b.box,4,0,32,0,1", "cores.*above zero"),
        ("us-east-2,b.box,4,1.5,32,0,1", "cores.*whole number"),
        ("us-east-2,b.box,4,2,,0,1", "memory_gib.*needs a value"),
        ("us-east-2,b.box,4,2,8,-1,1", "gpus.*negative"),
        (",b.box,4,2,8,0,1", "region.*needs a value"),
        ("us-east-2,b\x1b[2J,4,2,8,0,1", "instance_type.*control character"),
    ],
)
def test_a_bad_row_is_named(load, line, message):
    with pytest.raises(HpccostError, match=f"mine.csv, line 4, column {message}"):
        load(HEADER, GOOD, "", line)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER.replace(",cores", ""), "us-east-2,b.box,4,8,0,1"], "no column cores"),
        ([HEADER], "has no prices"),
        ([f"{HEADER},arch", f"{GOOD},sparc"], "line 2, column arch"),
        ([HEADER, GOOD.replace("us-east-2", "us-east-1")], "no prices for region us-east-2.*us-east-1"),
    ],
)
def test_a_bad_file_is_explained(load, lines, message):
    with pytest.raises(HpccostError, match=message):
        load(*lines)


@pytest.mark.parametrize(
    ("title", "meant"),
    [
        ("spot_price", "spot"),
        ("Spot (USD/hr)", "spot"),
        ("architecture", "arch"),
        ("compute_sp_3yr_no_upfront", "compute_sp_3y_no_upfront"),
    ],
)
def test_a_near_name_of_an_absent_column_is_refused(load, title, meant):
    with pytest.raises(HpccostError, match=f"and no column {meant}\\."):
        load(f"{HEADER},{title}", f"{GOOD},1")


def test_row_limit(load, monkeypatch):
    monkeypatch.setattr(price_file, "MAX_ROWS", 1)
    with pytest.raises(HpccostError, match="limit"):
        load(HEADER, GOOD, GOOD.replace("own", "other"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda frame: frame,
        lambda frame: frame.drop(columns="source"),
        lambda frame: frame.assign(source=frame.source.str.replace(" ", "\u00a0")),
        lambda frame: frame.assign(as_of="5/2/24"),
    ],
)
def test_caveats_and_date_survive_an_export(reimport, edit):
    catalog = reimport(edit)
    assert (catalog.notes, catalog.as_of) == (load_prices(load_config()).notes, "2024-05-02")


def test_caveats_leave_with_the_prices_they_describe(reimport):
    def edit(frame):
        frame[list(PLAN_COLUMNS)] *= 0.9
        return frame[frame.derived.isna()].drop(columns="spot")

    notes = " ".join(reimport(edit).notes)
    assert "were edited" in notes
    assert not any(words in notes for words in ("stand-ins", "Spot", "derived"))


def test_a_lowered_price_is_pointed_out(reimport):
    def edit(frame):
        frame.loc[frame.instance_type == "c7a.large", "on_demand"] = 0.01
        return frame

    notes = " ".join(reimport(edit).notes)
    assert "Prices of c7a.large were edited" in notes
    assert "above the on-demand price for c7a.large" in notes


def test_export_never_replaces_the_file_it_reads(cli, tmp_path):
    (tmp_path / "mine.csv").write_text(f"{HEADER}\n{GOOD}\n")
    code, _, err = cli("prices", "show", "--set", "prices.catalog=mine.csv", "-o", "mine.csv")
    assert code == 2
    assert "is an input" in err
    assert (tmp_path / "mine.csv").read_text() == f"{HEADER}\n{GOOD}\n"


def test_exported_text_is_not_a_formula(cli, tmp_path):
    (tmp_path / "mine.csv").write_text(f"{HEADER},source\n{GOOD},=1+1\n")
    assert cli("prices", "show", "--set", "prices.catalog=mine.csv", "-o", "out.csv")[0] == 0
    assert (tmp_path / "out.csv").read_text().endswith(",'=1+1,\n")
    assert price_file.read_price_file(tmp_path / "out.csv")["source"].to_pylist() == ["=1+1"]
