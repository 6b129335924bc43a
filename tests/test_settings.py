import dataclasses
from pathlib import Path

import jsonschema
import pytest

import pipeline
from pipeline.settings import flatten, override, to_dict
from pipeline.settings.schema import schema
from pipeline.settings.window import window_seconds

EXAMPLES = sorted((Path(__file__).parents[1] / "config").glob("*.yaml"))


def load(tmp_path, text, *overrides):
    path = tmp_path / "site.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return pipeline.load_config(path, overrides)


def test_the_schema_is_valid_and_so_are_its_defaults():
    jsonschema.Draft202012Validator.check_schema(schema())
    defaults = pipeline.load_config()
    assert override(defaults, {}) == defaults
    assert (defaults.region, defaults.placement.boot_seconds, defaults.on_prem) == ("us-east-2", 120, None)
    with pytest.raises(dataclasses.FrozenInstanceError):
        defaults.region = "eu-west-1"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_survive_a_round_trip(path):
    config = pipeline.load_config(path)
    assert pipeline.load_config(None, flatten(to_dict(config))) == config


def test_later_layers_win(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/base.yaml").write_text(
        "prices: {catalog: p.csv, discount: 0.1}\nspot: {max_minutes: 5}"
    )
    config = load(tmp_path, "extends: base/base.yaml\nprices: {discount: 0.2}\nregion: a", "region=b")
    assert (config.prices.catalog, config.prices.discount) == (str(tmp_path / "base/p.csv"), 0.2)
    assert (config.spot.max_minutes, config.region, len(config.files)) == (5, "b", 2)


CLEAN = "site:\n  cpu_unit: thread\nworkload:\n  starttime: 2026-03-01\n  queues: ['12']\nspot:\n  max_minutes: 10\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "# Title\n\n" + CLEAN.replace("\n", "\n\n") + "prices:\n",
        CLEAN.upper(),
        CLEAN.replace("10", "010"),
        CLEAN.replace("10", "1e1"),
        CLEAN.replace("['12']", "12"),
    ],
)
def test_a_config_as_people_save_it(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    "text",
    ["2026-03-01", "2026/3/1", "1 Mar 2026", "March 1, 2026", "2026-03-01 00:00", "2026-02-28T23:00:00Z"],
)
def test_date_spellings(tmp_path, text):
    config = load(tmp_path, f"site: {{timezone: Europe/Paris}}\nworkload:\n  starttime: {text}")
    assert window_seconds(config) == (1_772_319_600, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("spot: {max_minute: 5}", "unknown key spot.max_minute. Did you mean spot.max_minutes?"),
        ("timezone: UTC", "Did you mean site.timezone?"),
        ("instance_mapping: {}", "hpccost init --from"),
        ("prices:\n  discount: 0,15", "prices.discount must be a number"),
        ("prices: {discount: 15}", "prices.discount must be at most 1"),
        ("prices: {discount: .nan}", "prices.discount must be a number"),
        ("prices: {discount: !!float nan}", "line 1"),
        ("placement: {boot_seconds: 2:00}", "placement.boot_seconds must be a number"),
        ("savings_plans: {term_years: 2}", "must be one of 3, 1"),
        ("site: {gpus: {gpu: {cout: 1}}}", "site.gpus.gpu.count?"),
        ("site: {timezone: Mars}", "site.timezone"),
        ("region: a\nregion: b", "line 2: not valid YAML: the key region appears twice"),
        ("My scenario\nregion: a", "line 2"),
        ("workload: {starttime: 01/02/2026}", "workload.starttime: cannot read"),
        ("workload: {starttime: 2026-02-01, endtime: 2026-01-01}", "must be before"),
        ("workload: {queues: ['*gpu']}", "not a regular expression"),
        ("on_prem: {purchase_price: 1}", "on_prem needs cores"),
        ("on_prem: {cores: 1, power_kw: 5}", "all of power_kw, pue and price_per_kwh"),
        ("cloud: {egress: {tiers: [[5, 0.1]]}}", "must start at 0"),
        ("extends: site.yaml", "circle"),
        ("extends: missing.yaml", "missing.yaml: No such file"),
        ("- a", "holds no"),
        (b"\xff\x00\x01", "not YAML text"),
        ("a: " + "[" * 100_000, "20 levels"),
        ("a: &a [*a]", "too large"),
        (
            "k0: &k0 [x, x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(40)),
            "too large",
        ),
        ("#" * (1 << 21), "1 MiB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_config_names_the_key_or_the_line(tmp_path, text, message):
    with pytest.raises(pipeline.HpccostError) as error:
        load(tmp_path, text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("placement.pools", [{"instance_type": "a"}] * 51, "must have at most 50 entries, not 51."),
        ("workload.exclude", [["a", "b"]] * 1001, "must have at most 1,000 entries, not 1,001."),
        ("instances.arch", [], "must have at least 1 entry, not 0."),
        ("cloud.s3.tiers", [[0]], "cloud.s3.tiers.0 must have at least 2 entries, not 1."),
        ("site.host_cores.a", 100_001, "must be at most 100,000, not 100001."),
        ("savings_plans.commitments.instance.c7a", 2e9, "must be at most 1,000,000,000, not 2000000000.0."),
        ("report.memory_bands_gib", [0], "must be at least 0.000001, not 0."),
        ("cloud.pcs.controller_per_hour.huge", 1, "The keys here are small, medium, large."),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_limit_is_named_with_its_key(key, value, message):
    with pytest.raises(pipeline.HpccostError) as error:
        pipeline.load_config(overrides={key: value})
    assert key in str(error.value)
    assert str(error.value).endswith(message)


def keywords(node):
    yield from node
    inner = [node.get(key) for key in ("items", "additionalProperties", "propertyNames", "then", "else")]
    for child in [*inner, *node.get("properties", {}).values()]:
        if child:
            yield from keywords(child)


def test_the_schema_uses_only_keywords_that_have_a_message():
    worded = {
        "type",
        "enum",
        "required",
        "additionalProperties",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
    }
    notes = {"$schema", "title", "description", "default"}
    containers = {"properties", "propertyNames", "items", "if", "then", "else"}
    assert set(keywords(schema())) == worded | notes | containers
