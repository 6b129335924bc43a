"""Grid Engine's #$ directives. Of two values for one option or resource, the last counts."""

import math
import re

from pipeline.logs.scan.text import Text
from pipeline.schedulers.grid_engine.category import SHORTCUTS, held_licenses, read_requests
from pipeline.schedulers.grid_engine.fields import stays_on_one_host
from pipeline.schedulers.request import Given, Option, Request, Script, array_size
from pipeline.settings.model import Site
from pipeline.support.units import GIB

_READ = ("-pe", "-q", "-t", "-P", "-A")
_NO_BEARING = (
    "-a", "-ac", "-b", "-C", "-c", "-ckpt", "-cwd", "-dl", "-e", "-h", "-hold_jid", "-hold_jid_ad",
    "-i", "-j", "-js", "-M", "-m", "-N", "-notify", "-now", "-o", "-p", "-R", "-r", "-S", "-shell",
    "-sync", "-tc", "-terse", "-V", "-v", "-w", "-wd",
)  # fmt: skip
_ADVICE = "Ask for slots with -pe, and name a GPU resource in site.grid_engine.gpu_resources"


def read(script: Script) -> Request:
    settings = script.site.grid_engine
    given = Given()
    resources: dict[str, str] = {}
    named = (*settings.memory_resources, *settings.gpu_resources, *settings.exclusive_resources)
    known = {
        "h_rt",
        "s_rt",
        "gpu_model",
        "gpu_type",
        *map(str.lower, (*named, *script.site.license_resources)),
    }
    hard = True
    for option in script.dash_options():
        if option.name == "-clear":
            given, resources = Given(), {}
        elif option.name in ("-hard", "-soft"):
            hard = option.name == "-hard"
        elif option.name == "-l" and hard:
            for item in re.split(r"[,\s]+", option.value):
                name, _, value = item.partition("=")
                resource = Option(option.where, name, value)
                if name.lower() in known or SHORTCUTS.get(name.lower()) in known:
                    _check(resource, item, script.site)
                    resources[SHORTCUTS.get(name.lower(), name.lower())] = item
                elif name == "num_proc":  # chooses hosts by their size
                    script.pass_over(resource)
                elif item:
                    script.pass_over_resource(resource, _ADVICE)
        elif option.name in _READ:
            given[option.name] = option
        elif option.name not in _NO_BEARING:
            script.pass_over_resource(option, _ADVICE)
    asked = read_requests(Text.of([f"-l {','.join(resources.values())}"]), script.site)
    size, gpus, limit = asked.memory_bytes.item(), asked.gpus.item(), asked.time_limit_seconds.item()
    slots, hosts = 1, None
    if environment := given.get("-pe"):
        found = environment.match(
            r"(\S+) (?=-?\d)(\d{0,9})(?:-(\d{0,9}))?", "an environment and a slot count"
        )
        slots = script.largest(environment, found.groups()[1:])
        hosts = 1 if stays_on_one_host(found[1], settings) else None
    hosts = 1 if slots == 1 else hosts
    for amount, what, scope in ((size, "memory", settings.memory_scope), (gpus, "gpu", settings.gpu_scope)):
        if amount > 0 and slots > 1:
            script.note(f"The {what} request was taken as per {scope} (site.grid_engine.{what}_scope).")
    return Request(
        scheduler="sge",
        num_cores=script.exclusive_cores(hosts, slots) if asked.exclusive.item() else slots,
        num_hosts=hosts,
        num_gpus=math.ceil(gpus * (slots if settings.gpu_scope == "slot" else 1)),
        gpu_model=asked.gpu_model[0].as_py(),
        mem_gb=size * (slots if settings.memory_scope == "slot" else 1) / GIB if size > 0 else None,
        time_limit_seconds=math.ceil(limit) if limit > 0 else None,
        queue=re.split("[,@]", given.text("-q"))[0] or None,
        project=given.text("-P", "-A") or None,
        array_tasks=array_size(given.get("-t")),
        licenses=held_licenses(asked.licenses[0].decode(), slots if settings.license_scope == "slot" else 1),
    )


def _check(resource: Option, item: str, site: Site) -> None:
    """A log's odd values are passed over, but a script's are mistakes."""
    asked = read_requests(Text.of([f"-l {item}"]), site)
    name = resource.name.lower()
    resource.readable(asked.memory_bytes.item(), asked.gpus.item())
    if name in ("h_rt", "s_rt") and math.isnan(asked.time_limit_seconds.item()):
        resource.match("infinity", "a time such as 4:00:00")
    if name in map(str.lower, site.grid_engine.gpu_resources) and not asked.gpus.item():
        resource.match("0|false", "a GPU count")
