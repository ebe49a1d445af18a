import pandas as pd
import pytest

from hojae import InputError
from hojae.data.numbers import read_numbers
from hojae.data.table import Table


def numbers(*texts, header="x", delimiter=",", **options):
    cells = pd.Series(texts, range(2, 2 + len(texts)), name=header)
    return read_numbers(Table("a.csv", cells.to_frame(), delimiter), {"x": cells}, **options).x.tolist()


WRITTEN = {
    "1,234": 1234, "₩ 1,234,567.5": 1234567.5, "\\1,234": 1234, "1,234원": 1234, "12.5 BTC": 12.5, "-$3": -3,
    "80.09M": 80_090_000, "1.2k": 1200, "3.5만": 35_000, "2억원": 2e8, "0.01%": 0.0001, "(12)": -12, "12-": -12,
    "\u22121.5": -1.5, "１２．５": 12.5, "1'234.5": 1234.5, " +.5 ": 0.5, "1.5E-3": 0.0015,
}  # fmt: skip


def test_numbers_as_people_write_them():
    assert numbers(*WRITTEN) == [numbers(text)[0] for text in WRITTEN] == list(WRITTEN.values())


@pytest.mark.parametrize(
    ("proof", "value"), [("12,5", 12.5), ("0,123", 0.123), ("1.234,5", 1234.5), ("1.000.000", 1e6)]
)
def test_one_cell_can_prove_that_the_comma_is_the_decimal_mark(proof, value):
    assert numbers("1,234", "1.234", proof) == [1.234, 1234, value]


@pytest.mark.parametrize("text", ["1,234", "1.234"])
def test_between_semicolons_a_lone_mark_may_be_either(text):
    with pytest.raises(InputError, match=f"row 3: x '{text}' may have a decimal or a thousands mark"):
        numbers("7", text, delimiter=";")


@pytest.mark.parametrize("text", ["12 5", "1,23,456", "1.2.3", "12,5", "--1", "(1", "1억 2천만", "K", "1e", "9" * 400])
def test_what_is_no_number_is_named(text):
    with pytest.raises(InputError, match=r"row 4: x .* is not a number"):
        numbers("1.5", "2.5", text, allow_missing=True)


def test_a_header_in_percent_keeps_its_cells_in_percent():
    assert numbers("5%", "5", header="변동 %") == [5, 5]
