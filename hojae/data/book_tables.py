"""A table's columns as the levels of an order book, or as trades."""

import re

import numpy as np
import pandas as pd

from hojae.data.depth import FOLLOWS_GAP, LEVEL_FIELDS, TRADED, level_columns
from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.headers import header_key
from hojae.data.numbers import check_numbers, missing, number_arrays, read_numbers
from hojae.data.table import Table, as_text
from hojae.data.times import read_starts, required_time_cells

_SIZES = ("size", "amount", "qty", "quantity", "volume", "vol", "sz")
_FIELD = "|".join(("price", "px", *_SIZES))
# ask_price_1, asks[0].price, bid1_size, bid1, best_bid_qty
_LEVEL = re.compile(rf"(?:best)?(ask|bid)s?({_FIELD})?(\d*)({_FIELD})?")
_WIDEST_USUAL_SPREAD = 0.05
_BUYS = {"buy": True, "b": True, "bid": True, "매수": True, "sell": False, "s": False, "ask": False, "매도": False}
_BUYS_IF_MAKER = {"false": True, "0": True, "true": False, "1": False}


def read_levels(table: Table, tz: str | None, is_first: bool) -> pd.DataFrame:
    """time, the levels, the traded volumes if they are there, and follows_gap. The first block is checked for swaps."""
    named = _by_key(table)
    levels = _level_cells(table, named)
    traded = {name: named[name] for name in TRADED} if all(name in named for name in TRADED) else {}
    columns = _amounts(table, levels | traded)
    if is_first:
        _check_unswapped(table, levels, columns)

    names = list(levels)
    for price, size in zip(names[::2], names[1::2], strict=True):
        if (is_missing := columns[price] == 0).any():  # a thin book lacks its deep levels
            columns |= {name: np.where(is_missing, np.nan, columns[name]) for name in (price, size)}
    for inner, outer in zip(names[::2], names[len(LEVEL_FIELDS) :: 2], strict=False):
        is_better = np.less if outer.startswith("ask") else np.greater
        problem = "is better than the level before it; put the best first"
        table.refuse(levels[outer], is_better(columns[outer], columns[inner]), problem)

    flags = named.get(header_key(FOLLOWS_GAP))
    follows_gap = False if flags is None else as_text(flags).str.casefold().isin(["true", "1"])
    return pd.DataFrame({"time": _times(table, tz), **columns, FOLLOWS_GAP: follows_gap}, table.cells.index, copy=False)


def read_trades(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Trades as time, and the size under `bought` or `sold`, by what the taker did."""
    table = open_table(path, ["time"])
    one_market(table, set())
    named = _by_key(table)
    size = next((named[key] for key in _SIZES if key in named), None)
    side, meanings = (named["side"], _BUYS) if "side" in named else (named.get("isbuyermaker"), _BUYS_IF_MAKER)
    if size is None or side is None:
        raise InputError(f"{table.name}: trades need the columns time, size and side (the taker's); name them so")
    buys = as_text(side).str.casefold().map(meanings)
    table.refuse(side, buys.isna(), "is no side; write buy or sell")
    sizes, bought = read_numbers(table, {"size": size})["size"], buys.astype(bool)
    table.refuse(size, sizes < 0, "is negative; give the direction under side")
    trades = pd.DataFrame({"time": _times(table, tz), "bought": sizes * bought, "sold": sizes * ~bought})
    return trades.sort_values("time", kind="stable", ignore_index=True)


def one_market(table: Table, earlier: set[str]) -> set[str]:
    """The symbol that this block and the earlier ones name, if they name one."""
    named = table.find("symbol")
    symbols = earlier if named is None else earlier | {symbol.upper() for symbol in as_text(named).unique() if symbol}
    if len(symbols) > 1:
        raise InputError(f"{table.name} holds {', '.join(sorted(symbols)[:5])}; keep one market")
    return symbols


def _by_key(table: Table) -> dict[str, pd.Series]:
    return {header_key(header): cells for header, cells in table.cells.items()}


def _level_cells(table: Table, named: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """By our names, in our order. Levels may be counted from 0 or 1, and a lone one need have no number."""
    matches = [(match, cells) for key, cells in named.items() if (match := _LEVEL.fullmatch(key))]
    matches = [(match, cells) for match, cells in matches if match[3]] or matches
    first = min((int(match[3] or 1) for match, _ in matches), default=1)
    found: dict[str, pd.Series] = {}
    for match, cells in matches:
        field = "size" if (match[2] or match[4]) in _SIZES else "price"
        if (name := f"{match[1]}_{field}_{int(match[3] or 1) - first + 1}") in found:
            raise InputError(f"{table.name}: {found[name].name} and {cells.name} both mean {name}; remove one")
        found[name] = cells
    names = level_columns(max(1, -(-len(found) // len(LEVEL_FIELDS))))
    if absent := [name for name in names if name not in found]:
        raise InputError(
            f"{table.name}: no {absent[0]} column among [{', '.join(map(str, table.cells.columns[:8]))[:200]}]; "
            "name each level's columns as ask_price_1, ask_size_1, bid_price_1 and bid_size_1"
        )
    return {name: found[name] for name in names}


def _amounts(table: Table, columns: dict[str, pd.Series]) -> dict[str, np.ndarray]:
    """With 0 for a blank."""
    numbers = number_arrays(table, columns)
    for name, cells in columns.items():
        if not 0 <= (values := numbers[name]).min() <= values.max() < np.inf:
            check_numbers(table, cells, values, missing(cells, values))
            table.refuse(cells, values < 0, "is negative; mend the cell or remove the row")
            numbers[name] = np.nan_to_num(values)
    return numbers


def _check_unswapped(table: Table, cells: dict[str, pd.Series], columns: dict[str, np.ndarray]) -> None:
    """A best ask stands a little above its bid, row after row, which no two sizes do."""

    def share_like_quotes(ask: str, bid: str) -> float:
        above = columns[ask] - columns[bid]
        return float(np.mean((above > 0) & (above < _WIDEST_USUAL_SPREAD * columns[bid])))

    ask, ask_size, bid, bid_size = level_columns(1)
    if share_like_quotes(ask, bid) > 0.5:
        return
    for pair in ((bid, ask), (ask_size, bid_size), (bid_size, ask_size), (ask_size, bid), (ask, bid_size)):
        if share_like_quotes(*pair) > 0.9:
            swapped = "asks and bids" if pair == (bid, ask) else "prices and sizes"
            raise InputError(
                f"{table.name}: {swapped} are swapped, since {cells[pair[0]].name} and {cells[pair[1]].name} "
                "hold the best ask and bid; rename the columns"
            )


def _times(table: Table, tz: str | None) -> pd.DatetimeIndex:
    """Tardis also says when a row was received, and only then could it be acted on."""
    received = _by_key(table).get("localtimestamp")
    return pd.DatetimeIndex(
        read_starts(table, required_time_cells(table) if received is None else received, tz), tz="UTC"
    )
