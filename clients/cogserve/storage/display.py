"""How results show themselves in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd

_MOST_ROWS, _MOST_COLUMNS = 30, 20


class Displayed:
    """Results that print as text, and show as HTML in a notebook."""

    def _shown(self) -> Iterable[str | pd.DataFrame]:
        """Paragraphs and tables."""
        raise NotImplementedError

    def _tables(self) -> list[str]:
        return [name for name, value in vars(self).items() if isinstance(value, pd.DataFrame)]

    def __repr__(self) -> str:
        return "\n".join(map(str, self._shown()))

    def _repr_html_(self) -> str:
        blocks = [*self._shown(), f"Tables: {', '.join(f'.{name}' for name in self._tables())}"]
        # The class keeps a notebook from taking dollar signs in users' labels for mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, blocks))}</div>'


def _html(block: str | pd.DataFrame) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>" if block else ""
    return block.round(12).to_html(
        index=False,
        na_rep="",
        border=0,
        float_format=lambda value: f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}",
        max_rows=_MOST_ROWS,
        max_cols=_MOST_COLUMNS,
        show_dimensions=len(block) > _MOST_ROWS or len(block.columns) > _MOST_COLUMNS,
    )
