import dataclasses
import json
import pickle
import random
from pathlib import Path

import jsonschema
import pytest

import pipeline
from pipeline.settings import changed_keys, flatten, override, to_dict
from pipeline.settings.model import Commitments, Pool
from pipeline.settings.schema import schema
from pipeline.settings.window import window_seconds

EXAMPLES = sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))


def load(tmp_path, text, *overrides):
    path = tmp_path / "site.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return pipeline.load_config(path, overrides)


def test_the_schema_is_valid_and_so_are_its_defaults():
    jsonschema.Draft202012Validator.check_schema(schema())
    defaults = pipeline.load_config()
    jsonschema.validate(to_dict(defaults), schema())
    assert override(defaults, {}) == defaults
    assert (defaults.region, defaults.placement.boot_seconds, defaults.on_prem) == ("us-east-2", 120, None)
    with pytest.raises(dataclasses.FrozenInstanceError):
        defaults.region = "eu-west-1"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_survive_a_round_trip(path):
    config = pipeline.load_config(path)
    assert pipeline.load_config(None, flatten(to_dict(config))) == config
    assert pickle.loads(pickle.dumps(config)) == config


def test_the_schema_file_for_editors_is_the_one_that_checks_configs():
    stored = json.loads((Path(pipeline.__file__).parent / "settings/schema.json").read_bytes())
    del stored["$comment"]
    assert stored == schema(), "run: python scripts/reference_docs.py"


def test_configs_share_no_default_map():
    pipeline.load_config().instances.speed["c7a"] = 2
    assert pipeline.load_config().instances.speed == {}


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


def test_an_override_shares_the_sections_that_it_does_not_name():
    before = pipeline.load_config(EXAMPLES[0])
    after = override(before, {"cloud.s3.gib": 5})
    assert (before.cloud.s3.gib, after.cloud.s3.gib, after.files) == (None, 5, before.files)
    assert after.site is before.site
    assert after.cloud.egress is before.cloud.egress


def test_a_plain_map_merges_and_a_typed_section_replaces():
    key = "savings_plans.commitments"
    before = pipeline.load_config(overrides={key: {"compute": 1, "instance": {"c7a": 2}}})
    merged = override(before, {key: {"instance": {"m7a": 3}}})
    assert merged.savings_plans.commitments == Commitments(1, {"c7a": 2, "m7a": 3})
    typed = Commitments(4, {"m7a": 3})
    for changes in ({key: typed}, {"savings_plans": {"commitments": typed}}):
        assert override(before, changes).savings_plans.commitments == typed


def test_typed_and_plain_lists_may_be_mixed():
    config = pipeline.load_config(overrides={"placement.pools": (Pool("a", True), {"instance_type": "b"})})
    assert config.placement.pools == (Pool("a", True, None), Pool("b", False, None))


def test_overrides_apply_in_order_and_are_complete_only_together():
    before = pipeline.load_config(overrides=["on_prem.purchase_price=9", "on_prem.cores=1"])
    assert override(before, ["on_prem.cores=2"]).on_prem.purchase_price == 9
    assert override(before, ["on_prem=null", "on_prem.cores=2"]).on_prem.purchase_price == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"placement.pools": (Pool("a", max_instances=-1),)}, "pools.0.max_instances must be at least 0"),
        ({"placement.pools": [{"spot": True}]}, "placement.pools.0 needs instance_type"),
        ({"placement.owned.nodes": 1}, "placement.owned needs cores and memory_gib"),
        ({"cloud.s3": Commitments()}, "unknown key cloud.s3.compute"),
        ({"prices.discount": float("nan")}, "prices.discount must be a number"),
        ({"workload.endtime": "2026-01-01"}, "must be before"),
        ({"site.timezone": "America/Chicago"}, "must be before"),
    ],
)
def test_an_override_is_checked(changes, message):
    before = pipeline.load_config(
        overrides={"workload": {"starttime": "2026-03-01", "endtime": "2026-03-01T01:00Z"}}
    )
    with pytest.raises(pipeline.HpccostError, match=message):
        override(before, changes)


@pytest.mark.parametrize("seed", range(10))
def test_changed_keys_are_those_that_were_overridden(seed):
    options = {
        "region": "eu-west-1",
        "site.lsf.memory_unit": "GB",
        "site.gpus": {"a": {"count": 2}},
        "instances.speed": {"c7a": 1.3},
        "instances.deny": (),
        "savings_plans.commitments": Commitments(1),
        "cloud.s3.gib": 5,
        "on_prem": {"cores": 1},
    }
    changes = dict(random.Random(seed).sample(sorted(options.items()), seed % 9))
    before = pipeline.load_config()
    after = override(before, changes | {"spot.max_minutes": before.spot.max_minutes})
    assert changed_keys(before, after) == changed_keys(after, before) == set(changes)
