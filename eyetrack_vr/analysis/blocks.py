"""Long tables are worked through in blocks, so that memory does not grow with a recording's length."""

from collections.abc import Iterable, Iterator

import pandas as pd

MARGIN_ROWS = 1_500  # over three seconds of two eyes at 200 Hz, which outreaches every filter


def with_margins(blocks: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yields each block with the ends of its neighbours around it, and the block itself. Row labels must be unique."""
    before: list[pd.DataFrame] = []
    block = None
    for following in (one for one in blocks if len(one)):
        if block is not None:
            yield pd.concat([*before, block, following.iloc[:MARGIN_ROWS]]), block
            before = [block.iloc[-MARGIN_ROWS:]]
        block = following
    if block is not None:
        yield pd.concat([*before, block]), block
