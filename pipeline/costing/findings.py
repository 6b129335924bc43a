"""What stage two has to say, as data. `pipeline.render.content.sentences` has the words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Its values are numbers, AWS's names and config keys, never a name or a date from the site."""

    code: str
    values: Mapping[str, object]


def found(code: str, /, **values: object) -> Finding:
    return Finding(code, values)


Say = Callable[[Finding], str]
