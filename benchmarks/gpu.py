"""The GPU path, checked against stock logits and timed beside the Trainer, with no data and no network.

It needs only what pretraining does. Without a GPU it runs the same steps on the tiny model, which tests the script.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from benchmarks.harness import apart
from benchmarks.pretrain import launch, peer_speed
from hojae.data.storage import write_manifest
from hojae.encoder.heads import MaskedWords
from hojae.encoder.packing import Batch, pack
from hojae.pretrain.models import new_model
from hojae.pretrain.settings import MODEL_TYPES, PretrainSettings
from hojae.training.loop import Loop, adamw

LARGEST_GAP = 0.05  # of a logit in bf16 from the stock one in fp32, as a share of the largest logit


def measure(scratch: Path) -> dict[str, Any]:
    on_gpu = torch.cuda.is_available()
    gaps = apart(logit_gaps)
    if max(gaps.values()) > LARGEST_GAP:
        raise AssertionError(f"the fast path's logits are not the stock model's: {gaps}")

    size, rows, first, last = ("base", 64, 20, 60) if on_gpu else ("tiny", 8, 2, 4)
    write_corpus(corpus := scratch / "corpus", words=3_000_000 if on_gpu else 30_000)
    out, log = launch(corpus, "--size", size, "--batch-size", rows, "--steps", last, "--save-every", first)
    ours = (log[last]["tokens"] - log[first]["tokens"]) / (log[last]["seconds"] - log[first]["seconds"])
    options = {"trainer": {}, "compiled_trainer": {"torch_compile": True}} if on_gpu else {"trainer": {}}
    peers = {name: apart(peer_speed, out, corpus, "sdpa", first, last, more) for name, more in options.items()}
    return {
        "ratios": {name: ours / speed for name, speed in peers.items()},
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "tokens_per_second": {"hojae": ours, **peers},
        "logit_gaps": gaps,
    }


def logit_gaps() -> dict[str, float]:
    """Of each architecture, as it is trained. On a GPU, a step that waits for the device is an error too."""
    random, gaps = np.random.default_rng(0), {}
    texts = [random.integers(5, 1_024, length) for length in (256, 130, 90, 30, 6)]
    inputs = pack([texts[:1], texts[1:]], 256, pad_id=0)
    batch = Batch(inputs, torch.arange(512), inputs.ids.flatten(), 512)
    for arch in MODEL_TYPES:
        settings = PretrainSettings(arch=arch, length=256)
        loop, model = Loop(settings), new_model(settings, 1_024)
        for parameter in model.to(loop.device).parameters():
            parameter.data += 0.05 * torch.randn_like(parameter)  # or attention is so even as to hide a wrong score
        network = MaskedWords(model)
        fast = torch.compile(network.logits) if loop.compiles else network.logits
        with torch.no_grad():
            stock = torch.cat([model(torch.tensor(text, device=loop.device)[None]).logits[0] for text in texts])
            with torch.autocast(loop.device.type, torch.bfloat16):
                gaps[arch] = ((fast(loop.send(batch)) - stock).abs().max() / stock.abs().max()).item()
        if loop.compiles and arch == "bert":
            step = (network, torch.compile(network), adamw(network), [batch], 1e-4)
            loop.step(*step)
            torch.cuda.set_sync_debug_mode("error")
            loop.step(*step)
            torch.cuda.set_sync_debug_mode("default")
    return gaps


def write_corpus(folder: Path, words: int) -> None:
    """Made-up words at Zipf's frequencies, in documents as long as news articles."""
    random = np.random.default_rng(0)
    syllables = np.array([chr(code) for code in range(ord("가"), ord("힣"), 7)])
    lexicon = np.array(["".join(word) for word in random.choice(syllables, (200_000, 3))], object)
    text = lexicon[random.zipf(1.1, words) % len(lexicon)]
    ends = random.lognormal(5.2, 0.7, words).astype(int).clip(5).cumsum()
    documents = [" ".join(part) for part in np.split(text, ends[ends < words])]
    folder.mkdir()
    for split, texts in (("train", documents[10:]), ("validation", documents[:10])):
        pq.write_table(pa.table({"text": texts}), folder / f"{split}-00000.parquet")
    write_manifest(folder, "corpus", provenance={"undated": True})
