"""Seeded properties: however a table is saved, it reads back the same; however it is spoilt, the row is named."""

import os

import numpy as np
import pandas as pd
import pytest

import hojae
from hojae.data.formats import open_blocks, open_table
from tests.data.spreadsheets import ZONE, pick, save, table_of, typed_up

SEEDS = range(int(os.environ.get("HOJAE_TEST_SEEDS", 40)))
KINDS = ("bars", "news", "labelled", "funding")
FAULTS = {  # the column, what is put there, and what must be said
    "bars": [
        ("close", "about 12", "is not a number"),
        ("open", "", "is not a number"),
        ("volume", "#DIV/0!", "is not a number"),
        ("volume", "-3", "is negative"),
        ("high", "1", "is below the open or close"),
        ("low", "0", "is not a price"),
        ("time", "2021-02-30", "is no time"),
    ],
    "news": [
        ("time", "2021-13-01", "is no time"),
        ("time", "3시간 전", "is no time"),
        ("time", "#VALUE!", "is no time"),
    ],
    "labelled": [("label", "2", "is no label"), ("label", "", "is no label")],
    "funding": [("rate", "5", "is too large"), ("rate", "n/a", "is not a number")],
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_reads_back_the_same_however_it_is_saved(tmp_path, kind):
    for seed in SEEDS:
        draw = np.random.default_rng(seed)
        table = table_of(kind, draw)
        path, _ = save(*typed_up(table, draw)[:2], draw, tmp_path)
        read = getattr(hojae, f"read_{kind}")(path, ZONE)
        pd.testing.assert_frame_equal(read, table, check_exact=True, obj=f"seed {seed}")


@pytest.mark.parametrize("kind", KINDS)
def test_a_spoilt_cell_is_named_by_file_row_and_value(tmp_path, kind):
    for seed in SEEDS:
        draw = np.random.default_rng(seed)
        header, rows, columns = typed_up(table_of(kind, draw), draw)
        (column, value, problem), row = pick(draw, FAULTS[kind]), pick(draw, [0, -1, *draw.integers(len(rows), size=2)])
        rows[row][columns.index(column)] = value
        path, numbers = save(header, rows, draw, tmp_path)
        with pytest.raises(hojae.InputError, match=f"{path.name}, row {numbers[row]}: .*'{value}.*' {problem}"):
            getattr(hojae, f"read_{kind}")(path, ZONE)


def test_any_two_swapped_columns_of_bars_are_refused():
    names = ["open", "high", "low", "close", "volume"]
    for seed in SEEDS:
        draw = np.random.default_rng(seed)
        one, other = draw.choice(names, 2, replace=False)
        with pytest.raises(hojae.InputError, match="swapped"):
            hojae.read_bars(table_of("bars", draw).rename(columns={one: other, other: one}))


def test_repeated_bars_are_kept_once_in_any_order_unless_they_differ():
    for seed in SEEDS[:20]:
        draw = np.random.default_rng(seed)
        bars = pd.concat([table_of("bars", np.random.default_rng(seed)).assign(symbol=name) for name in "AB"])
        mixed = pd.concat([bars, bars.sample(5, random_state=seed)]).sample(
            frac=1, random_state=seed, ignore_index=True
        )
        read = hojae.read_bars(mixed)
        assert read.time.is_monotonic_increasing
        pd.testing.assert_frame_equal(
            read.sort_values(["symbol", "time"], ignore_index=True), bars.reset_index(drop=True)
        )
        mixed.loc[row := pick(draw, np.flatnonzero(mixed.duplicated())), "volume"] += 1
        with pytest.raises(
            hojae.InputError, match=f"row {row + 1}: .*repeats an earlier bar with other values, in row"
        ):
            hojae.read_bars(mixed)


def test_blocks_hold_the_rows_of_the_whole(tmp_path):
    for seed in SEEDS:
        draw = np.random.default_rng(seed)
        path, _ = save(*typed_up(table_of("news", draw), draw)[:2], draw, tmp_path)
        blocks = pd.concat(table.cells for table in open_blocks(path, ["time", "title|body"], 400))
        pd.testing.assert_frame_equal(blocks, open_table(path, ["time", "title|body"]).cells, obj=f"seed {seed}")
