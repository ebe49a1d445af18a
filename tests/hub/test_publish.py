"""What goes to the hub, and when nothing does. The load test, which takes seconds, is left to test_loading.py."""

import json
import shutil

import pytest
from huggingface_hub import HfApi, ModelCard
from huggingface_hub.errors import RepositoryNotFoundError

import hojae
from hojae import InputError
from hojae.data.storage import check_intact
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish
from tests.loopback_hub import READ_TOKEN, TOKEN

REPO, KEY = "team/coin", "models/team/coin"
FILES = ["README.md", "config.json", "hojae.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


@pytest.fixture(autouse=True)
def _no_load_test(monkeypatch):
    monkeypatch.setattr("hojae.hub.publish.check_loads", lambda *_: None)


def card_of(hub):
    return ModelCard(hub.repositories[KEY]["README.md"].decode())


def test_only_allowed_files_go_privately_in_one_commit(model, hub, tmp_path):
    extras = [".env", "checkpoint-9", "modeling.py", "optimizer.pt", "optimizer.safetensors", "training_args.bin"]
    for name in extras:
        (model / name).write_text("SECRET=dummy")
    result = hojae.publish(model, REPO)
    assert (result["files"], result["left_out"], hub.commits, hub.private) == (FILES, extras, [set(FILES)], {KEY})
    uploaded = b"".join(hub.repositories[KEY].values())
    assert not any(secret.encode() in uploaded for secret in ("SECRET", TOKEN, str(tmp_path)))
    with pytest.raises(RepositoryNotFoundError):
        HfApi(token=False).model_info(REPO)


def test_the_card_tells_use_labels_data_date_figures_and_licence(model, hub):
    hojae.publish(model, REPO)
    assert "No licence was given" in card_of(hub).text
    hojae.publish(model, REPO, license="MIT")
    hojae.publish(model, REPO)
    card = card_of(hub)
    assert (card.data.license, card.data.base_model, card.data.language) == ("mit", "team/base", "ko")
    told = ['pipeline("text-classification", "team/coin")', "| 0 | neutral |\n| 1 | bullish |\n| 2 | bearish |"]
    told += ["| news.csv | bullish 7 |", "2024-05-06", "| accuracy | 0.75 |", "`mit`", "| tokenizer | my pieces |"]
    assert [fact for fact in told if fact not in card.text] == []


def test_a_stock_folder_loses_its_paths_and_tokens_and_says_what_is_unknown(stock, hub, tmp_path):
    folder = stock(head="BertForMaskedLM")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"_name_or_path": str(tmp_path / "base"), "token": TOKEN}))
    assert hojae.publish(folder, REPO)["kind"] == "encoder"
    assert json.loads(hub.repositories[KEY]["config.json"]) == config | {"_name_or_path": "base"}
    assert (card_of(hub).data.pipeline_tag, "are unknown" in card_of(hub).text) == ("fill-mask", True)
    assert Provenance.of(model_folder(REPO)) == Provenance(undated=True)


def test_a_download_is_intact_and_can_be_published_under_another_name(model, hub, tmp_path):
    hojae.publish(model, "team/first", license="mit")
    copy = HfApi().snapshot_download("team/first", local_dir=tmp_path / "copy")
    assert check_intact(tmp_path / "copy", "classifier", "*")["provenance"]["trained_until"] == "2024-05-06"
    hojae.publish(copy, REPO)
    assert (card_of(hub).text.count("## Licence"), card_of(hub).data.license) == (1, "mit")
    assert "team/first" not in card_of(hub).text


def test_a_dry_run_lists_the_files_and_contacts_nothing(model, hub, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert hojae.publish(model, REPO, dry_run=True)["files"] == FILES
    assert hub.asked == []


@pytest.mark.parametrize(("fault", "action"), [("refused", "store"), ("refused", "commit"), ("unanswered", "commit")])
def test_an_interrupted_upload_leaves_all_or_nothing_and_a_retry_finishes_it(model, hub, fault, action):
    getattr(hub, fault).add(action)
    with pytest.raises(InputError, match=r"^.*running it again is safe$"):
        hojae.publish(model, REPO, public=True)
    assert (KEY in hub.repositories) == (fault == "unanswered")
    assert KEY in hub.private
    getattr(hub, fault).clear()
    hojae.publish(model, REPO, public=True)
    assert not hojae.publish(model, REPO, public=True)["changed"]
    assert (hub.commits, hub.private) == ([set(FILES)], set())


def test_a_failed_update_leaves_the_last_publish(model, stock, hub):
    hojae.publish(model, REPO)
    before = dict(hub.repositories[KEY])
    hub.refused.add("commit")
    with pytest.raises(InputError, match="did not finish"):
        hojae.publish(stock(), REPO)
    assert hub.repositories[KEY] == before


def test_an_update_removes_stale_weights_and_nothing_else_and_is_what_loads_next(model, stock, hub):
    assert "model.safetensors.index.json" in hojae.publish(stock(max_shard_size="5KB"), REPO)["files"]
    model_folder(REPO)
    hub.repositories[KEY] |= {"notes.md": b"mine", "onnx/config.json": b"{}"}
    hojae.publish(model, REPO)
    assert hub.repositories[KEY].keys() == {*FILES, ".gitattributes", "notes.md", "onnx/config.json"}
    assert (len(hub.commits), Provenance.of(model_folder(REPO))) == (2, Provenance("2024-05-06"))


def test_hand_written_cards_are_kept(model, stock, hub):
    hojae.publish(model, REPO)
    hub.repositories[KEY]["README.md"] = b"Edited on the hub"
    for folder in (stock(), model):
        assert hojae.publish(folder, REPO)["card"] == "the hub's"
        assert hub.repositories[KEY]["README.md"] == b"Edited on the hub"
    (model / "README.md").write_text("Edited at home")
    assert "license: mit" in hojae.publish(model, REPO, license="mit")["notes"][0]
    hojae.publish(stock(), REPO)
    assert hub.repositories[KEY]["README.md"] == (model / "README.md").read_bytes() == b"Edited at home"


@pytest.mark.parametrize(
    ("files", "private", "public", "complaint"),
    [
        ({}, False, False, "is public"),
        ({"model.safetensors": b"theirs"}, True, False, "did not publish"),
        ({"weights/pytorch_model.bin": b"theirs"}, False, True, "did not publish"),
        ({"hojae.json": b"[]"}, True, False, "did not publish"),
        ({"diary.md": b"theirs"}, True, True, "would expose diary.md"),
    ],
)
def test_a_repository_that_is_not_ours_to_change_is_refused(model, hub, files, private, public, complaint):
    hub.repositories[KEY], hub.private = dict(files), {KEY} if private else set()
    with pytest.raises(InputError, match=complaint):
        hojae.publish(model, REPO, public=public)
    assert (hub.repositories[KEY], KEY in hub.private) == (files, private)


def test_weights_that_someone_replaced_on_the_hub_are_not_replaced_again(model, hub):
    hojae.publish(model, REPO)
    hub.repositories[KEY]["model.safetensors"] = b"theirs"
    with pytest.raises(InputError, match="did not publish"):
        hojae.publish(model, REPO)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda folder: (folder / "config.json").write_text("{}"), "has changed"),
        (lambda folder: (folder / "model.safetensors").unlink(), "is missing"),
        (lambda folder: (folder / "LICENSE").symlink_to(__file__), "leads out"),
        (lambda folder: [(folder / ".env").touch(), (folder / "LICENSE").symlink_to(".env")], "link to .env"),
        (lambda folder: (folder / "README.md").write_text(f"Log in with {TOKEN}"), "holds a hub token"),
        (lambda folder: (folder / "README.md").write_text(f"Saved in {folder}"), "local path"),
        (lambda folder: (folder / "README.md").write_text("---\ntags: [\n---\n"), "valid metadata"),
        (shutil.rmtree, "not a folder"),
    ],
)
def test_a_spoilt_folder_is_refused(model, hub, spoil, complaint):
    spoil(model)
    with pytest.raises(InputError, match=complaint):
        hojae.publish(model, REPO)
    assert hub.repositories == {}


def test_an_unknown_licence_leaves_no_repository(model, hub):
    with pytest.raises(InputError, match="not a known one"):
        hojae.publish(model, REPO, license="beerware")
    assert hub.repositories == {}


@pytest.mark.parametrize(
    ("repo", "token", "complaint"),
    [
        ("coin", TOKEN, "OWNER/NAME"),
        ("team/my coin", TOKEN, "OWNER/NAME"),
        ("others/coin", TOKEN, "must be me or team"),
        (REPO, "", "needs a hub token"),
        (REPO, "hf_expired", "did not accept"),
        (REPO, READ_TOKEN, "may only read"),
    ],
)
def test_a_bad_name_or_token_is_refused(repo, token, complaint, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(InputError, match=complaint):
        check_can_publish(repo)


def test_a_corpus_goes_without_its_reports(corpus, hub):
    assert hojae.publish(corpus, REPO, license="cc-by-4.0")["left_out"] == ["duplicates.jsonl", "report.json"]
    card = hub.repositories[f"datasets/{REPO}"]["README.md"].decode()
    assert all(part in card for part in (f'load_dataset("{REPO}")', "license: cc-by-4.0", "train-*.parquet"))


def test_finetuning_checks_the_hub_first_and_survives_a_failed_upload(stock, easy_labelled, hub, tmp_path):
    def finetune(repo):
        hojae.finetune_classifier(easy_labelled, tmp_path / "out", base=stock(), epochs=1, push_to_hub=repo)

    with pytest.raises(InputError, match="cannot write"):
        finetune("others/coin")
    assert not (tmp_path / "out").exists()
    hub.refused.add("commit")
    with pytest.raises(InputError, match=f"run: hojae publish .*out {REPO}$"):
        finetune(REPO)
    hub.refused.clear()
    assert "trained_on.json" in hojae.publish(tmp_path / "out", REPO)["files"]
    assert "| a DataFrame | bullish 24, bearish 24, neutral 24 |" in card_of(hub).text
    assert card_of(hub).data.base_model is None  # a folder has no id
