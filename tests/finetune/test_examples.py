import numpy as np
import pandas as pd
import pytest

from hojae import InputError, read_labelled
from hojae.finetune.calibration import best_temperature
from hojae.finetune.examples import class_weights, held_out

ROWS = pd.DataFrame({"title": [f"소식 {number}번" for number in range(300)], "body": ""}).assign(
    label=["bullish", "bearish", "neutral", "neutral"] * 75
)
DAYS = pd.date_range("2021-01-01", periods=300, tz="UTC")


def test_the_latest_stories_are_held_out_and_a_late_copy_stays_with_its_first():
    copy = pd.DataFrame({"title": ["[속보] 소식 0번…(종합)"], "body": "", "label": "bullish", "time": DAYS[-1]})
    rows = pd.concat([ROWS.assign(time=DAYS), copy], ignore_index=True)
    assert np.flatnonzero(held_out(rows, 0.1, 0)).tolist() == list(range(270, 300))


def test_without_times_each_label_gives_its_share_and_copies_stay_together():
    rows = pd.concat([ROWS, ROWS.assign(title=ROWS.title + "!")], ignore_index=True)
    chosen = held_out(rows, 0.2, 0)
    assert (chosen[:300] == chosen[300:]).all()
    assert rows[chosen].label.value_counts().to_dict() == {"neutral": 60, "bullish": 30, "bearish": 30}


def test_a_small_file_is_trained_on_whole():
    assert not held_out(ROWS[:100], 0.1, 0).any()


def test_only_a_rare_label_is_weighted():
    assert class_weights(np.array([0] * 2 + [1] * 18 + [2] * 40)) == pytest.approx([5, 1, 1])


def test_the_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(5000, 3))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert best_temperature(logits * 3, labels)[0] == pytest.approx(3, rel=0.1)


def test_numbers_need_a_map(tmp_path):
    (path := tmp_path / "labels.csv").write_text("title,label\n가,0\n나,1.0\n다,-1\n라,호재\n마,BEAR", "utf-8")
    with pytest.raises(InputError, match=r"row 2.*--labels"):
        read_labelled(path)
    for labels in ("0=중립, 1=Positive, -1=bearish", {0: "neutral", 1: "bull", -1: "악재"}):
        assert read_labelled(path, labels=labels).label.tolist() == ["neutral", *["bullish", "bearish"] * 2]
    with pytest.raises(InputError, match="not clear about '1'"):
        read_labelled(path, labels="0=neutral,1=up")
