"""Results that are dataclasses keep each of their tables as a CSV file of the field's name."""

from dataclasses import fields
from typing import Any

import pandas as pd


def table_names(kind: Any) -> list[str]:
    """Of such a class, or of one of its objects."""
    return [each.name for each in fields(kind) if each.type is pd.DataFrame]


def tables_of(results: Any) -> dict[str, pd.DataFrame]:
    return {name: getattr(results, name) for name in table_names(results)}
