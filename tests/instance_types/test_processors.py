import pytest

from instance_types.embedded import specifications
from instance_types.names import family
from instance_types.processors import UnknownProcessorError, clock_ghz, identify, processor_of
from pipeline import load_config
from pipeline.costing.placement.offers import exclusion

SPELLINGS = {
    "Sandy Bridge": ["Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "E5-2650L", "sandybridge", "Xeon E5-4650"],
    "Ivy Bridge": ["Intel(R) Xeon(R) CPU E5-2680 v2 @ 2.80GHz", "E7-4890V2", "Xeon E5-2650L v2"],
    "Haswell": [
        "Intel Xeon E5-2680 v3",
        "2x Xeon E5\u20112680v3 12C",
        "E5-2687W v3",
        "haswell",
        "e5_2698_v3",
    ],
    "Broadwell": ["Model name:   Intel(R) Xeon(R) CPU E5-2697A v4 @ 2.60GHz", "E5 2680 V4", "Broadwell-EP"],
    "Skylake": ["Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz", "Platinum 8175M", "Xeon 6140", "skylake_avx512"],
    "Cascade Lake": [
        "Intel® Xeon® Gold 6248R 3.0G, 24C/48T, 10.4GT/s, 35.75M Cache, Turbo, HT (205W) DDR4-2933",
        "Intel Xeon-Gold 6230 (2.1GHz/20-core/125W) FIO Processor Kit",
        "Xeon Platinum 9242",
        "Xeon Silver 4214",
        "cascadelake",
        "Xeon Platinum 8275CL (Cascade Lake)",
    ],
    "Ice Lake": ["Intel(R) Xeon(R) Platinum 8360Y CPU @ 2.40GHz", "Xeon 8358P", "Gold 6338N", "Icelake"],
    "Sapphire Rapids": ["Intel(R) Xeon(R) Platinum 8480+", "Intel(R) Xeon(R) CPU Max 9480", "Gold 6448H"],
    "Emerald Rapids": ["INTEL(R) XEON(R) PLATINUM 8592+", "Xeon Gold 6548Y+", "Xeon Gold 6530"],
    "Granite Rapids": ["Intel(R) Xeon(R) 6972P", "Intel® Xeon® 6 Performance 6767P 2.4G", "Xeon 6530P"],
    "Naples": ["AMD EPYC 7601 32-Core Processor", "EPYC 7551P"],
    "Rome": ["AMD EPYC 7H12 64-Core Processor", "AMD EPYC™ 7742", "zen2", "EPYC 7002 series", "AMD 7702P"],
    "Milan": ["AMD EPYC 7763 64-Core Processor", "EPYC 75F3", "EPYC 7773X", "Milan-X", "epyc7713"],
    "Genoa": ["AMD EPYC 9654 96-Core Processor", "AMD EPYC 9474F 3.60GHz, 48C/96T, DDR5-4800", "EPYC 9684X"],
    "Turin": ["AMD EPYC 9655 96-Core Processor", "EPYC 9575F", "Turin", "Zen 5"],
    "Neoverse N1": ["Neoverse-N1", "Ampere(R) Altra(R) Max", "Graviton2"],
    "Neoverse V1": ["AWS Graviton3E"],
    "Neoverse V2": ["Neoverse-V2", "NVIDIA Grace CPU Superchip"],
}


@pytest.mark.parametrize("generation", SPELLINGS)
def test_real_spellings(generation):
    spellings = SPELLINGS[generation]
    assert [identify(text).generation for text in spellings] == [generation] * len(spellings)


@pytest.mark.parametrize(
    "text",
    [
        *("Intel(R) Xeon(R) CPU X5570 @ 2.93GHz", "Xeon E5520", "Xeon 5160", "Xeon E7-4870", "E3-1270 v5"),
        *("Intel(R) Xeon Phi(TM) CPU 7250", "Xeon Platinum 8380H", "Xeon 6780E", "Xeon 6369P", "Xeon W-2295"),
        *(
            "Xeon",
            "Xeon Gold",
            "AMD EPYC",
            "EPYC 4564P",
            "Core i7-8700",
            "POWER9",
            "A64FX",
            "AmpereOne",
            "6248",
            "",
        ),
        *("AMD Opteron 6276", "AMD Ryzen 9 7950X"),
    ],
)
def test_an_unknown_model_is_never_guessed(text):
    with pytest.raises(UnknownProcessorError, match="Nearest names"):
        identify(text)


def test_a_slip_gets_the_nearest_name_and_two_generations_are_refused():
    with pytest.raises(UnknownProcessorError, match="Nearest names: Haswell"):
        identify("Haswel")
    with pytest.raises(UnknownProcessorError, match="Skylake and Rome"):
        identify("Xeon Gold 6148 and EPYC 7742")


@pytest.mark.parametrize(
    ("name", "generation", "score"),
    [
        ("c4.large", "Haswell", 16.9),
        ("hpc6a.48xlarge", "Milan", 24.7),
        ("hpc6id", "Ice Lake", 23.8),
        ("c7a.large", "Genoa", 30.5),
        ("c8id.large", "Granite Rapids", 29.555),
        ("hpc7g.4xlarge", "Neoverse V1", 24.138),
        ("z1d.large", "Skylake", 21.423),
        ("x2iezn.2xlarge", "Cascade Lake", 25.283),
        ("r7iz.large", "Sapphire Rapids", 30.069),
        ("m8azn.large", "Turin", 38.06),
    ],
)
def test_families(name, generation, score):
    assert processor_of(name) == (generation, pytest.approx(score))


def test_every_allowed_x86_type_has_a_processor_and_a_clock():
    instances = load_config().instances
    names = [name for name, each in specifications().items() if not exclusion(name, each["arch"], instances)]
    assert {family(name) for name in names if not (processor_of(name) and clock_ghz(name))} == set()
    assert (clock_ghz("m5zn.large"), clock_ghz("own.box"), processor_of("own.box")) == (4.5, None, None)
