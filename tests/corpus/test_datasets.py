"""Data sets by id, through the real client."""

import pandas as pd

CARD = b"""---
configs:
- config_name: ko
  data_files: [{split: train, path: ko/train.parquet}, {split: test, path: ko/test.parquet}]
- config_name: en
  data_files: en/*
---"""


def test_a_data_set_is_read_by_id_without_its_test_split(python, hub, prose, tmp_path):
    train, test = (pd.DataFrame({"text": [prose(seed)], "date": "2024-04-11"}).to_parquet() for seed in (0, 1))
    files = {"README.md": CARD, "ko/train.parquet": train, "ko/test.parquet": test, "en/train.parquet": test}
    hub.repositories["datasets/team/news"] = files

    def build(address, status=0):
        return python(
            "-m", "hojae", "corpus", "build", address, "--out", tmp_path / "c", status=status, **hub.environment
        )

    build("hf:team/news:ko")
    rows = pd.read_parquet(tmp_path / "c/train-00000.parquet")
    assert rows[["text", "source", "time"]].to_numpy().tolist() == [
        [prose(0), "hf:team/news:ko", pd.Timestamp("2024-04-11T00:00Z")]
    ]
    assert "['ko', 'en']" in build("hf:team/news", status=2).stderr.splitlines()[-1]
