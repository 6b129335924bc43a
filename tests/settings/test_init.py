import random
import re

import pytest
import yaml

from pipeline.settings import load_config
from pipeline.settings.schema import settings
from pipeline.settings.template import commented_yaml, config_yaml

SIMULATOR = """
version: 1
instance_mapping:
  hyperthreading: True
  region_name: eu-central-1
  range_maximum: 99
  ram_ranges_GB: [2, 8]
  runtime_ranges_minutes: [5, 50]
  instance_prefix_list: [c5., hpc]
consumption_model_mapping:
  minimum_cpu_speed: 3
  maximum_minutes_for_spot: 45
  ec2_savings_plan_duration: 1
  ec2_savings_plan_payment_option: 'No Upfront'
  compute_savings_plan_duration: 3
  compute_savings_plan_payment_option: 'No Upfront'
Jobs:
  QueueRegExps: ['-test', '.*']
  ProjectRegExps:
ComputeClusterModel:
  BootTime: 1:30
  IdleTime: '10:00'
  SchedulingFrequency: '1:00'
  ShareInstances: yes
"""


def test_the_template_lists_every_setting_at_its_default(cli, tmp_path):
    assert cli("init")[0] == 0
    path = tmp_path / "hpccost.yaml"
    text = path.read_text()
    assert load_config(path) == load_config()
    assert not [key for key, _ in settings() if f"{key.rpartition('.')[2]}:" not in text]
    # Uncommented, a line states the default. Sections that are off by default are left off.
    text = re.sub(r"(?m)^( *)(on_prem|owned|new_cluster):\n(\1 +#.*\n)+", "", text)
    path.write_text(re.sub(r"(?m)^( *)# ", r"\1", text))
    assert yaml.safe_load(path.read_text())["spot"]["max_minutes"] == 60
    assert load_config(path) == load_config()


def test_init_carries_settings_in_and_never_overwrites_silently(cli, tmp_path):
    (tmp_path / "base.yaml").write_text("region: eu-west-1\nprices: {catalog: prices.csv}\n")
    assert cli("init", "-c", "base.yaml", "--set", "on_prem.cores=640", "-o", "sub/a.yaml")[0] == 0
    config = load_config(tmp_path / "sub/a.yaml")
    assert (config.region, config.on_prem.cores) == ("eu-west-1", 640)
    assert config.prices.catalog == str(tmp_path / "prices.csv")
    with (tmp_path / "sub/a.yaml").open("a") as file:
        file.write("# mine\n")
    code, _, error = cli("init", "-o", "sub/a.yaml")
    assert (code, "--force" in error, load_config(tmp_path / "sub/a.yaml")) == (2, True, config)
    assert cli("init", "-c", "base.yaml", "-o", "base.yaml", "--force")[0] == 2
    assert cli("init", "-o", "sub/a.yaml", "--force")[0] == 0
    assert load_config(tmp_path / "sub/a.yaml") == load_config()


@pytest.mark.parametrize("seed", range(12))
def test_any_config_loads_back_exactly(tmp_path, seed):
    choose = random.Random(seed)
    names = [
        "1e6",
        "010",
        "no",
        "null",
        "~",
        "a: b",
        "#x",
        "it's",
        "队列🙂",
        "a\nb",
        "\x85",
        "<<",
        "",
        " x",
        "1_0",
    ]
    options = {
        "workload.queues": choose.sample(names, 6),
        "workload.starttime": "2026-03-01",
        "site.gpus": {name: {"count": 2, "model": name} for name in choose.sample(names, 3)},
        "savings_plans.commitments": {"compute": choose.random() * 1e11, "instance": {"c7a": 1e-120}},
        "prices": {"discount": choose.random() / 1e5, "catalog": str(tmp_path / "my prices.csv")},
        "on_prem": {"cores": 1, "includes_storage": False},
        "placement.pools": [{"instance_type": "c7a.large"}],
        "instances.deny": [],
        "cloud.pcs.controller_per_hour.small": 1 / 3,
    }
    config = load_config(overrides=dict(choose.sample(sorted(options.items()), min(seed, 9))))
    for write in (config_yaml, commented_yaml):
        (tmp_path / "a.yaml").write_text(write(config), encoding="utf-8")
        assert load_config(tmp_path / "a.yaml") == config


def test_plain_yaml_states_the_defaults_too():
    stated = yaml.safe_load(config_yaml(load_config(overrides=["spot.max_minutes=0"])))
    assert stated["spot"]["max_minutes"] == 0
    assert (stated["region"], stated["instances"]["memory_reserved"]) == ("us-east-2", 0.05)
    assert (stated["placement"]["mode"], stated["placement"]["arrival"]) == ("shared", "eligible")


def test_the_simulators_config_is_converted(cli, tmp_path):
    (tmp_path / "config.yml").write_text(SIMULATOR)
    code, _, notes = cli("init", "--from", "config.yml", "--set", "spot.max_minutes=60")
    assert code == 0
    converted = {
        "region": "eu-central-1",
        "site": {"cpu_unit": "thread"},
        "workload": {"queues": ["-test", ".*"]},
        "instances": {"allow": ["c5.*", "hpc*"], "min_ghz": 3, "memory_reserved": 0},
        "placement": {"mode": "per_job", "arrival": "start", "boot_seconds": 0, "idle_seconds": 0},
        "spot": {"judge_by": "run_time", "interruptions_per_hour": 0},
        "savings_plans": {
            "term_years": 1,
            "payment": "no_upfront",
            "compute": {"term_years": 3},
            "commitments": "cheapest",
        },
        "report": {"memory_bands_gib": [2, 8], "runtime_bands_minutes": [5, 50]},
    }
    assert load_config(tmp_path / "hpccost.yaml") == load_config(overrides=converted)
    for word in (
        "SchedulingFrequency",
        "range_maximum",
        "IdleTime is not used",
        "by default jobs share",
    ):
        assert word in notes
        assert word in (tmp_path / "hpccost.yaml").read_text()
    assert "no GPU family" in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("region: us-east-1", "name it with -c"),
        (SIMULATOR.replace("True", "maybe"), "hyperthreading must be true or false"),
        (SIMULATOR.replace("45", "-1"), "maximum_minutes_for_spot: spot.max_minutes must be at least 0"),
    ],
    ids=["ours", "switch", "range"],
)
def test_a_config_that_cannot_be_converted(cli, tmp_path, text, message):
    (tmp_path / "config.yml").write_text(text)
    code, _, error = cli("init", "--from", "config.yml")
    assert (code, message in error, (tmp_path / "hpccost.yaml").exists()) == (2, True, False)


def test_the_simulators_config_given_to_c_points_to_init(cli, tmp_path):
    (tmp_path / "config.yml").write_text(SIMULATOR)
    code, _, error = cli("prices", "show", "-c", "config.yml")
    assert (code, "hpccost init --from config.yml" in error) == (2, True)


def test_a_list_with_graviton_families_allows_arm(cli, tmp_path):
    (tmp_path / "config.yml").write_text("instance_mapping: {instance_prefix_list: [c7g, g4dn]}")
    assert cli("init", "--from", "config.yml")[0] == 0
    assert set(load_config(tmp_path / "hpccost.yaml").instances.arch) == {"x86_64", "arm64"}
