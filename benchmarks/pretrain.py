"""Real tokens per second: `accelerate launch -m hojae.pretrain` beside transformers' Trainer in the run_mlm recipe.

Both get the same model, text, tokenizer, mask rate, rows per step, precision and threads. The peer reads full blocks
with no padding, takes the faster of its two attention kernels, and is lent hojae's allocator setting.
"""

import json
import time
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import hojae
from benchmarks.harness import apart, data, python

WARM_UP, STEPS = 10, 40  # the clock runs from the one to the other
ROWS, LENGTH = 32, 128


def measure(scratch: Path) -> dict[str, Any]:
    corpus = scratch / "corpus"
    hojae.build_corpus([data("prose"), data("news/korean.parquet")], corpus)
    ratios, speeds = {}, {}
    for arch in ("bert", "roberta", "deberta"):
        out = scratch / arch
        launch = ("-m", "accelerate.commands.launch", "-m", "hojae.pretrain")
        python(*launch, "--corpus", corpus, "--arch", arch, "--size", "tiny", "--steps", STEPS, "--out", out)
        log = {line["step"]: line for line in map(json.loads, (out / "metrics.jsonl").read_text().splitlines())}
        ours = (log[STEPS]["tokens"] - log[WARM_UP]["tokens"]) / (log[STEPS]["seconds"] - log[WARM_UP]["seconds"])

        kernels = ["eager"] if arch == "deberta" else ["eager", "sdpa"]
        stock, tuned = (max(apart(trainer, corpus, out, kernel, tune) for kernel in kernels) for tune in (False, True))
        ratios |= {f"{arch}_tiny": ours / max(stock, tuned), f"{arch}_tiny_untuned_peer": ours / stock}
        speeds[arch] = {"hojae": ours, "trainer": stock, "trainer_with_our_allocator": tuned}
    return {"ratios": ratios, "tokens_per_second": speeds}


def trainer(corpus: Path, ours: Path, kernel: str, tune_allocator: bool) -> float:
    import torch
    import transformers

    from hojae.corpus.shards import read_split
    from hojae.training.machine import reusing_memory

    figures = json.loads((ours / "hojae.json").read_bytes())["figures"]
    torch.set_num_threads(figures["threads"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(ours)
    ids: list[int] = []
    for texts in read_split(corpus, "train"):
        if len(ids) < STEPS * ROWS * LENGTH:
            ids += chain.from_iterable(tokenizer(texts, verbose=False)["input_ids"])
    blocks = [{"input_ids": ids[start : start + LENGTH]} for start in range(0, len(ids) - LENGTH, LENGTH)]
    blocks = blocks[: len(blocks) // ROWS * ROWS]
    ended = {}

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            ended[state.global_step] = time.perf_counter()

    config = transformers.AutoConfig.from_pretrained(ours)
    peer = transformers.Trainer(
        transformers.AutoModelForMaskedLM.from_config(config, attn_implementation=kernel),
        transformers.TrainingArguments(
            ours.with_name("peer"),
            per_device_train_batch_size=ROWS,
            max_steps=STEPS,
            bf16=figures["precision"] == "bf16",
            use_cpu=not torch.cuda.is_available(),
            optim="adamw_torch_fused",
            save_strategy="no",
            report_to="none",
        ),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.15),
        blocks,
        callbacks=[Clock()],
    )
    with reusing_memory(peer.args.device) if tune_allocator else nullcontext():
        peer.train()
    return (STEPS - WARM_UP) * ROWS * LENGTH / (ended[STEPS] - ended[WARM_UP])
