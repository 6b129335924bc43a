"""The folder that a report goes to: whether it may be written, and what a reader outside the site is shown."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.analyses.design import recommend
from pipeline.analyses.report.assembly import build_report
from pipeline.analyses.results import Report
from pipeline.render.content.sentences import wording
from pipeline.render.files import JOB_COSTS, REPORT_FILES
from pipeline.settings import Config, flatten, load_config, override, to_dict
from pipeline.settings.model import Commitments
from pipeline.support.errors import HpccostError
from pipeline.support.outputs import Outputs
from pipeline.support.progress import Progress

Folder = str | Path | None

# The cloud settings that are sizes or choices. Any other is money, and so is one that is added later.
_CLOUD_SIZES = (
    "root_volume.gib", "fsx_lustre.gib", "s3.gib", "egress.gib_per_month",
    "head_node.instance_type", "head_node.count", "nat_gateway.count", "nat_gateway.gib_per_month",
    "pcs.controller", "support",
)  # fmt: skip


def without_own_money(config: Config) -> Config:
    """The same work and choices at public prices, with nothing that the site pays or has negotiated."""
    public, cloud = load_config(), flatten(to_dict(config)["cloud"])
    sized = override(public, {f"cloud.{key}": cloud[key] for key in _CLOUD_SIZES})
    plans = replace(config.savings_plans, owned=())
    if config.prices.catalog and isinstance(plans.commitments, Commitments):  # sized at the private rates
        plans = replace(plans, commitments="optimal")
    placement = config.placement
    owned, *more = (
        group and replace(group, price=None) for group in (placement.owned, *placement.more_owned)
    )
    return replace(
        config,
        on_prem=None,
        new_cluster=None,
        prices=public.prices,
        cloud=sized.cloud,
        savings_plans=plans,
        placement=replace(placement, owned=owned, more_owned=tuple(filter(None, more))),
        licenses={name: replace(each, price_per_token_year=None) for name, each in config.licenses.items()},
        finance=replace(config.finance, discount_rate=None),
    )


@dataclass(frozen=True)
class Audience:
    """Who reads a folder: the site itself or, with `anonymize`, someone outside it."""

    anonymize: bool
    show_costs: bool

    @property
    def report_files(self) -> tuple[str, ...]:
        return REPORT_FILES if self.anonymize else (*REPORT_FILES, JOB_COSTS)

    def claim(self, output_dir: Folder, names: Iterable[str], kind: str, outputs: Outputs) -> Path | None:
        """Refuses an unfit folder before the long work."""
        if output_dir is None:
            return None
        folder = Path(output_dir)
        if folder.exists() and not folder.is_dir():
            raise HpccostError(f"{folder} is a file, and the report needs a folder. Choose another with -o.")
        for name in names:
            outputs.check(folder / name, kind)
        if self.anonymize:
            outputs.keep_anonymous(folder, "no names" if self.show_costs else "no names or costs")
        return folder

    def config(self, config: Config) -> Config:
        return without_own_money(config) if self.anonymize and not self.show_costs else config

    def report(self, own: Report, progress: Progress) -> Report:
        return self.priced(
            own,
            own.config,
            lambda public: build_report(
                recommend(own.scenario.vary(public), progress), wording(public), progress
            ),
        )

    def priced[Result](self, result: Result, config: Config, price: Callable[[Config], Result]) -> Result:
        """`result`, or for outsiders the work priced again at public prices.

        No figure can then reveal the site's own costs.
        """
        shown = self.config(config)
        return result if shown == config else at_public_prices(lambda: price(shown))


def at_public_prices[Result](price: Callable[[], Result]) -> Result:
    logging.getLogger("hpccost").info(
        "The anonymous folder is priced without your own costs, discount and price file, so its figures differ "
        "from those shown here. --show-costs keeps them."
    )
    try:
        return price()
    except HpccostError as error:
        raise HpccostError(f"At public prices: {error} To use your own, add --show-costs.") from error
