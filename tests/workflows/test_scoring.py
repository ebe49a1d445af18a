import pandas as pd
import pytest

import hojae
from hojae.data.formats import open_table
from hojae.workflows import scoring


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_blocks_give_what_one_table_gives_and_text_stays_text(sentiment, tmp_path, monkeypatch, suffix):
    titles = [f"{number}번 코인 급등" for number in range(50)] + ["=1+1", "", "@SUM(A1)"]
    pd.DataFrame({"title": titles, "number": range(53)}).to_csv(tmp_path / "in.csv", index=False)
    monkeypatch.setattr(scoring, "_BLOCK", 200)
    monkeypatch.setattr(scoring, "_ROWS", 7)
    out = tmp_path / f"out{suffix}"
    assert hojae.score_file(tmp_path / "in.csv", out, model=sentiment)["rows"] == 53
    written = open_table(out, ["title"]).cells
    assert pd.to_numeric(written.score).tolist() == pytest.approx(sentiment.score(titles).score.tolist(), nan_ok=True)
    assert written.title.iloc[50] == ("'=1+1" if suffix == ".csv" else "=1+1")


def test_a_bad_last_row_is_found_before_any_scoring(tmp_path, monkeypatch):
    (tmp_path / "in.jsonl").write_text('{"title": "up"}\n' * 100 + '{"title": {"nested": 1}}\n')
    monkeypatch.setattr(scoring, "_BLOCK", 200)
    with pytest.raises(hojae.InputError, match="101"):
        hojae.score_file(tmp_path / "in.jsonl", tmp_path / "out.csv", model=tmp_path / "never loaded")
    assert not (tmp_path / "out.csv").exists()
