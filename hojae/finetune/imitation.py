"""Training a student to give its teacher's scores."""

from typing import Any

import numpy as np
import torch

from hojae.encoder.checkpoints import Checkpoint
from hojae.encoder.heads import Classes
from hojae.encoder.packing import Batch
from hojae.finetune.batches import Texts
from hojae.finetune.settings import DistillSettings
from hojae.inference.classifier import Classifier
from hojae.inference.texts import Pair, Reader
from hojae.training.loop import Loop


class _Imitation(Classes):
    """The squared gap to the teacher's logits, which carries over its calibration. A target is a row of those."""

    def __init__(self, checkpoint: Checkpoint, probabilities: np.ndarray) -> None:
        super().__init__(checkpoint.model)
        self.wanted = torch.nn.Buffer(torch.from_numpy(probabilities).float().clamp(min=1e-4).log(), persistent=False)

    def forward(self, batch: Batch) -> torch.Tensor:
        return (self.logits(batch).float() - self.wanted[batch.targets]).var(1).sum()


def imitate(
    loop: Loop,
    settings: DistillSettings,
    teacher: Classifier,
    student: Checkpoint,
    pairs: list[Pair],
    held_out: list[Pair],
) -> dict[str, Any]:
    wanted = teacher.read(pairs + held_out).probabilities
    read = Reader(student.plain_tokenizer(), teacher.reader.reads_bodies).read(pairs + held_out)
    training, checking = (
        Texts(student, [read[place].encoding for place in places], places, settings.batch_size)
        for places in np.split(np.arange(len(read)), [len(pairs)])
    )
    network = _Imitation(student, wanted)
    for module in network.modules():  # it only slows a student that is too small to overfit
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
    *_, last = loop.train(network, training.endless(settings.seed), settings.steps, settings.learning_rate, 100)

    batches = checking.once()
    ours = loop.outputs(network, network.logits, batches).softmax(1).numpy()
    theirs = wanted[np.concatenate([batch.targets for batch in batches])]
    return {
        "texts": len(pairs),
        "held_out_labels_equal": float((ours.argmax(1) == theirs.argmax(1)).mean()),
        "held_out_mean_gap": float(np.abs(ours - theirs).max(1).mean()),
        "parameters": student.model.num_parameters(),
        "vocab_size": len(student.tokenizer),
        "seconds": last.seconds,
    }
