"""`hojae distill`: from a classifier to a small, fast one that says the same."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import torch

from hojae.data.formats import Source, as_list
from hojae.data.labels import LabelMap
from hojae.data.storage import PathLike, as_path, check_replaceable, read_json
from hojae.encoder.checkpoints import save
from hojae.finetune.base import load_base
from hojae.finetune.imitation import imitate
from hojae.finetune.overlap import record, trained_on
from hojae.finetune.settings import DEFAULT_BASE, DistillSettings
from hojae.finetune.student import shrink
from hojae.finetune.transfer import read_sources, transfer_set
from hojae.hub.cards import Provenance, describe, public_name
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish, push_trained
from hojae.inference.classifier import Classifier
from hojae.training.loop import Loop
from hojae.workflows.default_model import or_default

_WIDEST = 384  # a wider student is neither small nor fast
_EPOCHS, _HELD_OUT = 2, 500


def distill(
    model: PathLike,
    texts: Source | Sequence[Source],
    out: PathLike,
    *,
    exclude: Source | Sequence[Source] = (),
    base: PathLike | None = None,
    model_labels: LabelMap | None = None,
    tz: str | None = None,
    push_to_hub: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Teach a small model to score `texts` as `model` does; save it to `out` and return the figures.

    `texts` are tables, text files or corpora, and need no labels; `model` may be "default".
    Stories in the `exclude` tables are left out.
    The student is cut from `base`: by default the teacher itself, or the default base if the teacher is wider.
    `options` are the fields of `DistillSettings`: layers, steps and so on.
    """
    settings = DistillSettings(**options)
    check_replaceable(as_path(out), "classifier")
    rows, provenance = read_sources(as_list(texts), as_list(exclude), tz)
    if push_to_hub is not None:
        check_can_publish(push_to_hub)
    model = or_default(model)
    loop = Loop(settings)
    teacher = Classifier(model, model_labels)
    if base is None:
        base = model if read_json(teacher.folder / "config.json").get("hidden_size", 768) <= _WIDEST else DEFAULT_BASE

    rows = rows.sample(frac=1, random_state=settings.seed)
    held_out = [(title or body, "") for title, body in rows[:_HELD_OUT].itertuples(index=False)]
    size = settings.steps * settings.batch_size * loop.processes * settings.accumulate // _EPOCHS
    pairs = transfer_set(rows[_HELD_OUT:], max(size, 1), settings.seed)
    with loop.output(as_path(out), "classifier") as folder:
        torch.manual_seed(settings.seed)
        source = model_folder(base)
        student = load_base(source, str(base), model_labels if base == model else None)
        student = shrink(student, settings.layers, settings.vocab_size, [" ".join(pair) for pair in pairs])
        student.tokenizer.model_max_length = teacher.reader.limit
        student.model.config.reads_bodies = teacher.reader.reads_bodies
        settings = replace(settings, precision=loop.precision)
        figures = imitate(loop, settings, teacher, student, pairs, held_out)
        if loop.is_main:
            save(folder, student.model, student.tokenizer, halved=True)
            figures["megabytes"] = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
            record(folder, trained_on(teacher.folder))
            summary = f"`{public_name(model)}`, distilled into {settings.layers} layers for Korean and English text."
            provenance |= teacher.provenance | Provenance.of(source)
            data = f"{len(pairs):,} unlabelled texts, made from the user's own and from hojae's starter set."
            describe(folder, "classifier", summary, provenance, asdict(settings), figures, data=data, base_model=base)
    return figures | push_trained(out, push_to_hub) if push_to_hub is not None and loop.is_main else figures
