"""How a setting is declared, and what can be done with any section of them.

A setting's type is `str`, `bool`, `int`, `float`, a `Literal` of choices, a `Section`, or a `tuple` or
`Mapping` of these. A union lists its text first, then one other type, then `None`. A setting without a
default has `REQUIRED`.
"""

import copy
import dataclasses
from typing import Any, cast, dataclass_transform

Range = tuple[float, float]

REQUIRED: Any = dataclasses.MISSING


@dataclass_transform(frozen_default=True)
class Section:
    """Each subclass is a frozen dataclass whose fields are made by `setting`."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)


def setting[T](default: T, description: str, within: Range = (0, 1e12), entries: Range | None = None) -> T:
    """`within` limits every number in the value, and `entries` the length of a list. Both include their ends."""
    factory: Any = REQUIRED if default is REQUIRED else lambda: copy.deepcopy(default)  # configs share no map
    facts = {"default": default, "description": description, "within": within, "entries": entries}
    return cast(T, dataclasses.field(default_factory=factory, metadata=facts))


def declared(section: Any) -> dict[str, dataclasses.Field[Any]]:
    """The settings of a section, or of its class, by name."""
    return {field.name: field for field in dataclasses.fields(section) if field.metadata}


def values(section: Section) -> dict[str, Any]:
    return {name: getattr(section, name) for name in declared(section)}


def changed_keys(a: Section, b: Section) -> set[str]:
    """The dotted keys that differ. A list or map is one setting, and so is a section that only one side has."""
    keys = set()
    for name, old in values(a).items():
        new = getattr(b, name)
        if old is not new and old != new:
            sections = isinstance(old, Section) and isinstance(new, Section)
            keys |= {f"{name}.{key}" for key in changed_keys(old, new)} if sections else {name}
    return keys
