"""How a large result shows itself at a prompt and in a notebook."""

from html import escape


class Overview:
    """Shows a result as the few labelled values of its `overview`.

    A dataclass that inherits this needs `repr=False`, or it writes a `__repr__` of its own.
    """

    def overview(self) -> dict[str, object]:
        raise NotImplementedError

    def __repr__(self) -> str:
        values = "; ".join(f"{label}: {value}" for label, value in self.overview().items())
        return f"<{type(self).__name__} {values}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{escape(label)}</th><td>{escape(str(value))}</td></tr>"
            for label, value in self.overview().items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"
