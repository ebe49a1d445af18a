"""`accelerate launch -m hojae.pretrain`, with default settings, beside transformers' Trainer.

`ARCH_SIZE` compares real tokens per second. `ARCH_time_to_loss` compares the seconds of training to the held-out loss
that the peer has after a fixed budget, at the best of three rates; hojae gets ever longer runs until one is there.
"""

import json
from pathlib import Path
from typing import Any

import hojae
from benchmarks.harness import apart, data, python
from hojae.data.terminal import say

ARCHITECTURES = ("bert", "roberta", "deberta")
# The clock runs from the one step to the other, on so many rows.
TIMED = {"tiny": (5, 25, 32), "base": (3, 6, 8)}
BUDGET, RATES = 300, (5e-4, 1e-3, 2e-3)  # steps of 4,096 tokens: half an epoch of the corpus
LADDER = (35, 50, 70, 100, 140, 200, 300)


def measure(scratch: Path) -> dict[str, Any]:
    corpus = scratch / "corpus"
    hojae.build_corpus([data("prose"), data("news/korean.parquet")], corpus)
    figures: dict[str, dict[str, Any]] = {}
    for arch in ARCHITECTURES:
        figures |= {f"{arch}_{size}": throughput(corpus, arch, size) for size in ("base", "tiny")}
        figures[f"{arch}_time_to_loss"] = time_to_loss(corpus, arch, figures[f"{arch}_tiny"]["kernel"])
        say(json.dumps(figures))
    return {"ratios": {name: own.pop("ratio") for name, own in figures.items()}, **figures}


def throughput(corpus: Path, arch: str, size: str) -> dict[str, Any]:
    first, last, rows = TIMED[size]
    timed = ("--steps", last, "--save-every", first, "--batch-size", rows)
    out, log = launch(corpus, "--arch", arch, "--size", size, *timed)
    ours = (log[last]["tokens"] - log[first]["tokens"]) / (log[last]["seconds"] - log[first]["seconds"])
    kernels = ["eager"] if arch == "deberta" else ["eager", "sdpa"]
    peer, kernel = max((apart(peer_speed, out, corpus, kernel, first, last), kernel) for kernel in kernels)
    return {"ratio": ours / peer, "hojae": ours, "trainer": peer, "kernel": kernel}


def time_to_loss(corpus: Path, arch: str, kernel: str) -> dict[str, Any]:
    out = corpus.with_name("encoder")  # of the tiny model, just timed
    runs = {rate: apart(peer_loss, out, corpus, kernel, rate) for rate in RATES}
    goal, seconds = min(loss for loss, _ in runs.values()), min(seconds for _, seconds in runs.values())
    for steps in LADDER:
        out, log = launch(corpus, "--arch", arch, "--steps", steps, "--save-every", steps)
        if (loss := apart(our_loss, out, corpus)) <= goal:
            break
    return {
        "ratio": seconds / log[steps]["seconds"] if loss <= goal else None,
        "trainer_losses": {str(rate): loss for rate, (loss, _) in runs.items()},
        "trainer_seconds": seconds,
        "hojae": {"steps": steps, "loss": loss, "seconds": log[steps]["seconds"]},
    }


def launch(corpus: Path, *flags: object) -> tuple[Path, dict[int, Any]]:
    out, brief = corpus.with_name("encoder"), ("--held-out-tokens", 512)
    python("-m", "accelerate.commands.launch", "-m", "hojae.pretrain", "--corpus", corpus, "--out", out, *flags, *brief)
    return out, {line["step"]: line for line in map(json.loads, (out / "metrics.jsonl").read_text().splitlines())}


def peer_speed(ours: Path, corpus: Path, kernel: str, first: int, last: int, more: dict | None = None) -> float:
    from benchmarks.trainer import train_like

    settings = json.loads((ours / "hojae.json").read_bytes())["settings"]
    _, ends = train_like(ours, corpus, last, kernel, **more or {})
    return (last - first) * settings["batch_size"] * settings["length"] / (ends[last] - ends[first])


def peer_loss(ours: Path, corpus: Path, kernel: str, rate: float) -> tuple[float, float]:
    from benchmarks.trainer import held_out_loss, train_like

    model, ends = train_like(ours, corpus, BUDGET, kernel, rate)
    return held_out_loss(model, ours, corpus), ends[-1]


def our_loss(ours: Path, corpus: Path) -> float:
    from transformers import AutoModelForMaskedLM

    from benchmarks.trainer import held_out_loss

    return held_out_loss(AutoModelForMaskedLM.from_pretrained(ours), ours, corpus)
