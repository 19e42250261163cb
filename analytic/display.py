"""One display for every result: a title, a table and some notes, as text or HTML."""

import html
from abc import ABC, abstractmethod

import pandas as pd

from tszoo.analytic.data.arguments import Array


def _figure(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"


def chances(label: str, values: Array, weights: Array) -> str:
    """A discrete parameter in words: its mean would be a value that it cannot take."""
    ranked = pd.Series(weights / weights.sum(), values).sort_values(ascending=False, kind="stable")
    shown = ranked[ranked >= 5e-4].head(6)
    text = ", ".join(f"P({label} = {value:g}) = {chance:.3f}" for value, chance in shown.items())
    return text + f", others {1 - shown.sum():.3f}" * (len(shown) < len(ranked))


class Displayed(ABC):
    @abstractmethod
    def _display(self) -> tuple[str, pd.DataFrame | None, list[str]]:
        """The title, the table and the notes."""

    def _lead(self) -> list[str]:
        """Any lines that belong above the table."""
        return []

    def __str__(self) -> str:
        title, table, notes = self._display()
        body = [] if table is None else [table.to_string(float_format=_figure, na_rep="-")]
        return "\n".join([title, *self._lead(), *body, *notes])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        title, table, notes = self._display()
        body = "" if table is None else table.to_html(float_format=_figure, na_rep="-", border=0)
        lines = "<br>".join(map(html.escape, notes))
        head = "<br>".join(map(html.escape, [title, *self._lead()]))
        page = f"<p><b>{head}</b></p>{body}<p>{lines}</p>"
        # The classes stop Jupyter from typesetting a user's "$" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'
