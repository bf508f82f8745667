"""Figures as a plain-text table. Also runs on Python 3.6."""

import math
from typing import Mapping


def format_table(title: str, columns: Mapping[str, Mapping[str, float]]) -> str:
    """Rows that no column has measured are left out."""
    rows = dict.fromkeys(row for column in columns.values() for row, value in column.items() if not math.isnan(value))
    width = max(map(len, [title, *rows]))
    lines = [title.ljust(width) + "".join(f"  {name:>8}" for name in columns)]
    for row in rows:
        values = [(column.get(row, math.nan), max(len(name), 8)) for name, column in columns.items()]
        cells = (("-" if math.isnan(value) else f"{value:.2f}").rjust(size + 2) for value, size in values)
        lines.append(row.ljust(width) + "".join(cells))
    return "\n".join(lines)
