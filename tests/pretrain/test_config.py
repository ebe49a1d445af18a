import json
import sys
from pathlib import Path

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hojae import InputError, pretrain_encoder
from hojae.cli import app
from hojae.pretrain import train
from hojae.pretrain.settings import PretrainSettings

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def settings_of(monkeypatch):
    """The settings that a command line leads to."""
    calls = []
    monkeypatch.setattr(train, "pretrain_encoder", lambda corpus, out, restart, push_to_hub, **o: calls.append(o) or {})

    def parse(*flags):
        app(["pretrain", "--corpus", "c", "--out", "o", *map(str, flags)], standalone_mode=False)
        return PretrainSettings(**calls.pop())

    return parse


def test_the_flags_defaults_are_the_settings_own(settings_of):
    assert settings_of() == PretrainSettings()


def test_a_config_gives_what_the_flags_do_and_flags_override_it(settings_of, tmp_path):
    (config := tmp_path / "a.yaml").write_text("from: a/b\nlearning-rate: 1e-4\nsteps: 5\ncompile: no\ntrack: wandb")
    expected = PretrainSettings(base="a/b", learning_rate=1e-4, steps=7, compile=False, track=["wandb"])
    assert settings_of("--steps", 7, "--config", config) == expected


@pytest.mark.parametrize(
    ("text", "message"), [("stpes: 5", "stpes is no setting"), ("a: [", "not YAML"), ("- a", "no settings")]
)
def test_a_bad_config_is_refused(settings_of, tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        settings_of("--config", tmp_path / "a.yaml")


def test_the_example_configs_load(settings_of):
    cbits = settings_of("--config", CONFIGS / "cbits.yaml")
    assert (cbits.arch, cbits.size, cbits.vocab_size, cbits.steps) == ("roberta", "base", 52_001, 200_000)
    launches = {path.stem: load_config_from_file(str(path)) for path in (CONFIGS / "accelerate").iterdir()}
    processes = {name: (launch.num_processes, launch.num_machines) for name, launch in launches.items()}
    assert processes == {"cpu": (1, 1), "gpu": (1, 1), "gpus": (8, 1), "nodes": (16, 2)}


def test_tensorboard_gets_what_metrics_jsonl_has(corpus, tmp_path):
    pretrain_encoder(
        corpus, tmp_path / "out", steps=2, save_every=1, batch_size=48, vocab_size=600, track=["tensorboard"]
    )
    lines = [json.loads(line) for line in (tmp_path / "out/metrics.jsonl").read_text().splitlines()]
    events = EventAccumulator(str(tmp_path / "out.logs/hojae")).Reload()
    for name in ("held_out_loss", "perplexity", "tokens_per_second", "seconds_left", "masked_share"):
        logged = {line["step"]: line[name] for line in lines if name in line}
        assert {event.step: event.value for event in events.Scalars(name)} == pytest.approx(logged)
    assert lines[-1]["masked_share"] == pytest.approx(0.15, abs=0.01)


def test_a_tracker_that_is_not_installed_is_refused(corpus, tmp_path):
    assert "clearml" not in sys.modules
    with pytest.raises(InputError, match="pip install clearml"):
        pretrain_encoder(corpus, tmp_path, track=["clearml"])
