import json

import datasets
import pandas as pd
import pytest

from hojae import InputError, build_corpus
from hojae.corpus import output
from hojae.data.storage import write_manifest


def test_the_output_loads_in_datasets_and_the_split_is_stable(build, prose, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "SHARD_CHARACTERS", 20_000)
    texts = [prose(seed, 8) for seed in range(2_000)]
    build(texts[:1_000], out="small")
    report = build_corpus(pd.DataFrame({"text": texts[::-1] + texts[:9]}), tmp_path / "large")
    assert json.loads((tmp_path / "large/report.json").read_bytes()) == report
    assert len(list((tmp_path / "large").glob("train-*"))) > 1
    small, large = (datasets.load_dataset(str(tmp_path / n), cache_dir=str(tmp_path / "c")) for n in ("small", "large"))
    assert sorted([*large["train"]["text"], *large["validation"]["text"]]) == sorted(texts)
    assert set(small["validation"]["text"]) == set(large["validation"]["text"]) & set(texts[:1_000])
    assert 20 < report["held_out"] == len(large["validation"]) < 60


def test_two_documents_make_two_splits(build, prose):
    assert build([prose(0), prose(1)])["held_out"] == 1


def test_the_card_tells_of_sources_and_dates_in_plain_text(build, prose, tmp_path):
    build(pd.DataFrame({"text": [prose(0), prose(1)], "source": "a|<b>", "date": ["2024-04-11", None]}))
    card = (tmp_path / "corpus/README.md").read_text("utf-8")
    assert f"| a\\|\\<b\\> | {len(prose(0) + prose(1))} |" in card
    assert "is from 2024-04-11. Some text has no date" in card


@pytest.mark.parametrize("names", [("{tmp}/coins.csv", "general.csv"), ("coins.csv", "wiki")])
def test_weights_set_the_shares_and_leave_the_rest_whole(build, prose, tmp_path, names):
    sizes = {"coins": 90, "general": 300, "other": 7}
    for name, size in sizes.items():
        news = pd.DataFrame({"text": [prose(f"{name}{seed}", 30) for seed in range(size)]})
        news.assign(source="wiki" if name == "general" else name).to_csv(tmp_path / f"{name}.csv")
    weights = {names[0].format(tmp=tmp_path): 3, names[1]: 1}
    corpus = build([tmp_path / f"{name}.csv" for name in sizes], weights=weights)
    assert corpus["rows"].source.value_counts().to_dict() == {"coins": 90, "wiki": pytest.approx(30, abs=1), "other": 7}
    domain, general = corpus["mix"].values()
    assert domain / general == pytest.approx(3, rel=0.04)
    assert corpus["dropped"] == {"mix": 397 - corpus["documents"]}


def test_a_corpus_is_an_input(build, prose, tmp_path):
    first = build(pd.DataFrame({"text": [prose(0), prose(1)], "date": ["2024-04-11", "2024-04-20"]}))
    again = build(tmp_path / "corpus", out="again")
    pd.testing.assert_frame_equal(again["rows"], first["rows"])
    with pytest.raises(InputError, match="2 after_until"):
        build(tmp_path / "corpus", out="cut", until="2024-04-11T12:00")


def test_a_corpus_with_only_text_source_and_time_is_an_input(build, prose, tmp_path):
    (old := tmp_path / "old").mkdir()
    rows = pd.DataFrame({"text": [prose(0)], "source": "a", "time": pd.Timestamp("2024-04-11T09:00Z")})
    rows.to_parquet(old / "train-00000.parquet")
    write_manifest(old, "corpus")
    pd.testing.assert_frame_equal(build(old)["rows"][list(rows)], rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"until": "2020-01-01"}, r"no text to keep \(1 undated\); --keep-undated"),
        ({"until": "soon"}, "until is 'soon'"),
        ({"tz": "Mars"}, "no time zone"),
        ({"weights": {"a": 1}}, "two or more"),
        ({"weights": {"a": 1, "b": -1}}, "weight of b is -1"),
        ({"weights": {"DataFrame": 1, "b": 1}}, "weight for b applies to no kept text"),
        ({"similarity": 0.1}, "similarity is 0.1"),
        ({"workers": 0}, "workers is 0"),
        ({"exclude": "absent.csv"}, "absent.csv does not exist"),
    ],
)
def test_a_refused_build_leaves_nothing(build, prose, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        build([prose(0)], **options)
    assert not any(tmp_path.iterdir())
