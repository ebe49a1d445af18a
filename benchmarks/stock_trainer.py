"""The peer of fine-tuning: transformers' Trainer at its best.

Like hojae it leaves the word embeddings frozen, and it has hojae's rate, precision and allocator setting, the fused
optimiser, batches grouped by length and the faster attention kernel. It neither validates nor keeps checkpoints.
"""

from pathlib import Path

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from hojae.data.labels import LABELS
from hojae.training.machine import best_precision, reusing_memory


def train(base: Path | str, labelled: pd.DataFrame, out: Path, epochs: int) -> None:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    tokenizer = AutoTokenizer.from_pretrained(base)
    ids = tokenizer(labelled.title.tolist())["input_ids"]
    rows = [{"input_ids": row, "labels": LABELS.index(label)} for row, label in zip(ids, labelled.label, strict=True)]
    model = AutoModelForSequenceClassification.from_pretrained(
        base, id2label=dict(enumerate(LABELS)), attn_implementation="eager" if device.type == "cpu" else None
    )
    model.get_input_embeddings().requires_grad_(False)
    settings = TrainingArguments(
        out,
        per_device_train_batch_size=32,
        num_train_epochs=epochs,
        learning_rate=1e-4,
        warmup_steps=epochs * len(rows) // 320,
        optim="adamw_torch_fused",
        bf16=best_precision(device) == "bf16",
        use_cpu=device.type == "cpu",
        train_sampling_strategy="group_by_length",
        logging_nan_inf_filter=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    with reusing_memory(device):
        trainer.train()
    trainer.save_model()
