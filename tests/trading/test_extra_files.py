import pytest

from hojae import InputError
from hojae.trading.features.extra import read_extra


def extra(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return read_extra(tmp_path / "a.csv", "UTC").drop(columns="known_at").fillna(-1).to_dict("list")


def test_series_share_a_decimal_mark_and_may_have_gaps_and_a_saved_index(tmp_path):
    text = "Unnamed: 0;date;flow;share\n0;2024-01-01;1,234;n/a\n1;2024-01-02;;52,5%\n"
    assert extra(tmp_path, text) == {"flow": [1.234, -1], "share": [-1, 0.525]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,flow\n2024-01-01,1\n2024-01-01,2\n", "row 3: date '2024-01-01' comes twice, with another flow"),
        ("date,Plot,Plot\n2024-01-01,1,2\n", "two columns are named 'Plot'"),
    ],
)
def test_series_that_disagree_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        extra(tmp_path, text)
