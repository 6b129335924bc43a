"""Settings for money over the years, and for a cluster that could be bought."""

from collections.abc import Mapping

from pipeline.settings.section import REQUIRED, Section, setting


class Growth(Section):
    cpu: float = setting(0, "Of the work without GPUs.", within=(-0.9, 10))
    gpu: float = setting(0, "Of the work with GPUs.", within=(-0.9, 10))


class Finance(Section):
    currency: str = setting(
        "USD", "A code such as EUR. All money that you type, and all that is shown, is in it."
    )
    per_dollar: float | None = setting(
        None, "Units of that currency to one US dollar. Required with any but USD.", within=(1e-6, 1e9)
    )
    tax: float = setting(0, "Tax that you cannot recover, as a fraction of what AWS charges.", within=(0, 1))
    years: int = setting(5, "Years that `decide` looks ahead.", within=(1, 20))
    discount_rate: float | None = setting(
        None,
        "The yearly cost of capital, on both sides. null is on_prem.cost_of_capital, or 0.",
        within=(0, 1),
    )
    growth: Growth = setting(
        Growth(), "Yearly growth of demand, as a fraction. The first year is the log's level."
    )


class License(Section):
    tokens: int | None = setting(
        None, "How many you have. null is the most that the log held at once.", (0, 10**9)
    )
    price_per_token_year: float | None = setting(None, "What one costs a year.")


class NewNode(Section):
    name: str = setting(REQUIRED, "What to call it.")
    cores: int = setting(REQUIRED, "Scheduler CPUs per node.", within=(1, 100_000))
    memory_gib: float = setting(REQUIRED, "GiB per node.", within=(0.001, 1e6))
    price: float = setting(REQUIRED, "Of one node.")
    watts: float = setting(REQUIRED, "Its mean draw, without cooling.")
    gpus: int = setting(0, "GPUs per node.", within=(0, 1024))
    gpu_model: str | None = setting(None, "Such as H100. null serves every GPU job.")
    cpu: str | None = setting(None, "As site.cpu. null is as fast as today's.")
    count: int | None = setting(None, "How many to own. null chooses.", within=(0, 1_000_000))


class NewCluster(Section):
    nodes: tuple[NewNode, ...] = setting(
        REQUIRED,
        "The kinds of node, as a list of {name, cores, memory_gib, gpus, gpu_model, cpu, price, watts, count}.",
        entries=(1, 10),
    )
    fixed_price: float | None = setting(
        None, "Network, storage and installation, bought again after each life."
    )
    service_years: float | None = setting(None, "null is on_prem's, or 5.", within=(1, 100))
    maintenance_per_year: float | None = setting(None, "Beyond the warranty.")
    staff_per_year: float | None = setting(None, "null is on_prem's.")
    facility_per_year: float | None = setting(None, "null is on_prem's.")
    pue: float | None = setting(None, "null is on_prem's.", within=(1, 10))
    price_per_kwh: float | None = setting(None, "null is on_prem's.")


Licenses = Mapping[str, License]
