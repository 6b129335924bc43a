import subprocess
import sys

import pytest

from instance_types import PLAN_COLUMNS, SCHEMA
from instance_types.embedded import snapshot, specifications
from instance_types.names import is_graviton
from pipeline import HpccostError, load_config, show_prices
from pipeline.prices import load_prices


def row(region, name):
    return show_prices(name, regions=region).iloc[0]


# AWS's published figures.
@pytest.mark.parametrize(
    ("region", "name", "cores", "memory_gib", "on_demand"),
    [
        ("us-east-2", "hpc6a.48xlarge", 96, 384, 2.88),
        ("us-east-2", "hpc6id.32xlarge", 64, 1024, 5.70),
        ("us-east-2", "hpc7a.96xlarge", 192, 768, 7.20),
        ("us-east-1", "hpc7g.16xlarge", 64, 128, 1.6832),
        ("us-east-1", "m5.large", 1, 8, 0.096),
        ("us-east-1", "p4d.24xlarge", 48, 1152, 21.957642),
        ("us-east-1", "p5.48xlarge", 96, 2048, 55.04),
    ],
)
def test_published_prices(region, name, cores, memory_gib, on_demand):
    found = row(region, name)
    assert (found.cores, found.memory_gib, found.on_demand) == (cores, memory_gib, on_demand)


def test_price_cuts_reach_every_region_and_are_marked():
    tokyo = row("ap-northeast-1", "p4d.24xlarge")
    assert tokyo.on_demand == pytest.approx(44.92215 * 21.957642 / 32.7726)
    assert "on_demand" in tokyo.derived
    assert row("us-east-1", "p4de.24xlarge").on_demand == pytest.approx(40.96575 * 21.957642 / 32.7726)
    p4d = row("us-east-1", "p4d.24xlarge")
    assert p4d.instance_sp_3y_all_upfront == pytest.approx(71473.33 / 8760)
    assert p4d.instance_sp_3y_all_upfront < p4d.instance_sp_3y_partial_upfront < p4d.instance_sp_3y_no_upfront


def test_every_row_is_sound():
    assert snapshot().schema == SCHEMA
    frame = snapshot().to_pandas()
    assert (len(frame), frame.instance_type.nunique(), frame.region.nunique()) == (20_938, 1_278, 31)
    assert not frame.duplicated(["region", "instance_type"]).any()
    assert (frame.on_demand > 0).all()
    assert (frame.cores <= frame.vcpus).all()
    assert ((frame.gpus > 0) == frame.gpu_model.notna()).all()
    assert frame.spot[frame.instance_type.str.startswith("hpc")].isna().all()
    for column in ("spot", *PLAN_COLUMNS):
        assert (frame[column] / frame.on_demand).dropna().between(0.05, 1.001).all(), column


def test_specifications():
    known = specifications()
    assert (known["p5.48xlarge"]["gpus"], known["p5.48xlarge"]["gpu_memory_gib"]) == (8, 80)
    assert known["g6f.large"]["gpus"] == 0.125
    assert (known["c8g.large"]["arch"], known["t2.micro"]["arch"]) == ("arm64", "x86_64")
    assert not any(name.startswith("mac") for name in known)


def test_default_catalogue():
    catalog = load_prices(load_config())
    assert set(catalog.table["region"].to_pylist()) == {"us-east-2"}
    assert (catalog.as_of, catalog.source, catalog.path) == ("2024-05-02", "embedded snapshot", None)
    for words in ("rates are stand-ins", "types are derived", "indicative", "hpccost prices update"):
        assert any(words in note for note in catalog.notes)


def test_three_year_compute_rates_took_their_own_cut():
    p4d, p5 = row("us-east-1", "p4d.24xlarge"), row("us-east-1", "p5.48xlarge")
    assert (round(p4d.compute_sp_3y_all_upfront, 2), round(p5.compute_sp_3y_all_upfront, 2)) == (13.61, 36.71)
    assert {"on_demand", "compute_sp_3y_all_upfront"}.isdisjoint(p4d.derived.split())


def test_published_prices_have_no_note_on_derived_ones():
    assert not any("derived" in note for note in show_prices("m5").attrs["notes"])


def test_unknown_region_suggests_near_names():
    with pytest.raises(HpccostError, match=r"us-eat-2\. Nearest: us-east-2"):
        load_prices(load_config(None, ["region=us-eat-2"]))


def test_listing_prices_loads_no_network_client():
    script = "import sys, pipeline; pipeline.show_prices(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"boto3", "botocore", "instance_types.aws.downloads"}.isdisjoint(loaded.stdout.split())


def test_show_never_cuts_a_line(cli, monkeypatch):
    monkeypatch.setattr("pipeline.cli.console.out.width", 40)
    code, out, _ = cli("prices", "show", "HPC7a", "g5.x*")
    rows = [line.split() for line in out.splitlines() if line.startswith(("hpc", "g5"))]
    assert code == 0
    assert [cells[0] for cells in rows] == ["g5.xlarge", *(f"hpc7a.{n}xlarge" for n in (12, 24, 48, 96))]
    assert " ".join(rows[-1]) == "hpc7a.96xlarge Genoa 3.7 1.58 192 192 768 - yes 7.2000 - 3.3840 4.2336"
    assert "2024-05-02" in out


def test_show_other_regions(cli):
    assert (
        len([line for line in cli("prices", "show", "--all-regions")[1].splitlines() if "  " in line])
        == 20_939
    )
    out = cli("prices", "show", "m5.large", "--region", "us-east-1", "--region", "eu-west-1")[1]
    assert [line.split()[0] for line in out.splitlines() if "m5.large" in line] == ["eu-west-1", "us-east-1"]


def test_show_says_when_nothing_matches(cli):
    code, out, err = cli("prices", "show", "c99")
    assert (code, out) == (2, "")
    assert "No instance type matches c99" in err


def test_a_name_tells_a_graviton_type():
    arm = {name for name, facts in specifications().items() if facts["arch"] == "arm64"}
    assert set(filter(is_graviton, specifications())) == arm
