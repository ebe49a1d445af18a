"""The peer: transformers' Trainer in the run_mlm recipe at its best.

It has the model, text, tokenizer, rows per step, precision and threads of one of hojae's runs. It reads full blocks
with no padding, and has the fused optimiser and hojae's allocator setting.
"""

import json
import time
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers

from hojae.corpus.shards import read_split
from hojae.training.machine import reusing_memory

MASK_RATE = 0.15


def blocks_of(corpus: Path, split: str, tokenizer: Any, length: int) -> list[dict[str, list[int]]]:
    texts = list(chain.from_iterable(read_split(corpus, split)))
    ids = list(chain.from_iterable(tokenizer(texts, verbose=False)["input_ids"]))
    return [{"input_ids": ids[start : start + length]} for start in range(0, len(ids) - length, length)]


def train_like(
    ours: Path, corpus: Path, steps: int, kernel: str, rate: float = 1e-4, **more: Any
) -> tuple[Any, list[float]]:
    """The trained model, and the seconds from the start of training to the end of each step."""
    manifest = json.loads((ours / "hojae.json").read_bytes())
    settings, length = manifest["settings"], manifest["settings"]["length"]
    torch.set_num_threads(manifest["figures"]["threads"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(ours)
    ends = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            if torch.cuda.is_available() and state.global_step % 10 == 0:  # the steps that the clock is read at
                torch.cuda.synchronize()
            ends.append(time.perf_counter())

        on_train_begin = on_step_end

    torch.manual_seed(0)
    dropouts = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), settings["dropout"])
    config = transformers.AutoConfig.from_pretrained(ours, **dropouts)
    trainer = transformers.Trainer(
        transformers.AutoModelForMaskedLM.from_config(config, attn_implementation=kernel),
        transformers.TrainingArguments(
            ours.with_name("peer"),
            per_device_train_batch_size=settings["batch_size"],
            dataloader_drop_last=True,
            max_steps=steps,
            learning_rate=rate,
            warmup_steps=steps // 10,
            weight_decay=0.01,
            adam_beta2=0.98,
            adam_epsilon=1e-6,
            bf16=settings["precision"] == "bf16",
            use_cpu=not torch.cuda.is_available(),
            optim="adamw_torch_fused",
            logging_nan_inf_filter=False,
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
            dataloader_num_workers=4 * torch.cuda.is_available(),
            **more,
        ),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=MASK_RATE),
        blocks_of(corpus, "train", tokenizer, length),
        callbacks=[Clock()],
    )
    with reusing_memory(trainer.args.device):
        trainer.train()
    return trainer.model, [end - ends[0] for end in ends]


@torch.no_grad()
def held_out_loss(model: Any, ours: Path, corpus: Path) -> float:
    """By the stock forward pass, on each held-out passage by itself, under one fixed mask of the peer's own kind."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(ours)
    texts = list(chain.from_iterable(read_split(corpus, "validation")))
    passages = sorted(tokenizer(texts, truncation=True, return_overflowing_tokens=True)["input_ids"], key=len)
    collate = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=MASK_RATE)
    torch.manual_seed(1)
    loss = targets = 0
    for start in range(0, len(passages), 32):
        batch = collate([{"input_ids": ids} for ids in passages[start : start + 32]])
        if count := int((batch["labels"] >= 0).sum()):
            with torch.autocast(model.device.type, torch.bfloat16):
                loss += count * model.eval()(**{name: t.to(model.device) for name, t in batch.items()}).loss.item()
            targets += count
    return loss / targets
