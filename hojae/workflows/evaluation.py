"""`hojae evaluate`: a model against labelled text."""

from typing import Any

from hojae.data.formats import Source
from hojae.data.labels import LABELS, LabelMap
from hojae.data.readers import read_labelled
from hojae.data.storage import PathLike
from hojae.finetune.metrics.figures import figures_of
from hojae.finetune.overlap import text_hashes, trained_on
from hojae.workflows.sentiment import Sentiment


def evaluate(
    file: Source,
    model: PathLike | Sentiment | None = None,
    *,
    labels: LabelMap | None = None,
    model_labels: LabelMap | None = None,
    device: str = "auto",
    tz: str | None = None,
) -> dict[str, Any]:
    """Accuracy, macro_f1 and ece with 95% intervals, the commonest label's own, and `confusion[true][predicted]`.

    `labels` says what the file's own labels mean, if they are numbers. `model_labels` and `device` go to
    `Sentiment.load`.
    """
    labelled = read_labelled(file, tz, labels)
    sentiment = Sentiment.load(model, labels=model_labels, device=device)
    probabilities = sentiment.score(labelled.title, labelled.body)[list(LABELS)].to_numpy()
    figures = figures_of(probabilities, labelled.label.map(LABELS.index).to_numpy(int))
    figures["confusion"] = {
        label: dict(zip(LABELS, row, strict=True)) for label, row in zip(LABELS, figures["confusion"], strict=True)
    }
    provenance = sentiment.classifier.provenance
    if provenance.in_sample_before and "time" in labelled:
        figures["in_sample_texts"] = int((labelled.time < provenance.in_sample_before).sum())
    notes, seen = provenance.notes(), trained_on(sentiment.classifier.folder)
    if repeats := sum(text in seen for text in text_hashes(labelled)):
        notes.append(f"The model was trained on {repeats:,} of these texts, which flatters the figures.")
    return {"texts": len(labelled), **figures, "trained_on_texts": repeats, "notes": notes}
