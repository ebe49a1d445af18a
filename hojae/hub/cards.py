"""What a model was trained on, kept in its manifest and told in its card."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hojae.data.storage import MANIFEST, read_manifest, write_manifest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Provenance:
    """How late the training text runs, which decides what results are in-sample."""

    trained_until: str | None = None  # the UTC date of the last dated text
    undated: bool = False  # some of the text has no date, or comes from a model that does not say
    hindsight: bool = False  # some of the text is the starter set

    @classmethod
    def of(cls, folder: Path) -> "Provenance":
        if not (folder / MANIFEST).is_file():
            return cls(undated=True)
        return cls(**read_manifest(folder, "classifier", "encoder", "corpus")["provenance"])

    @classmethod
    def of_times(cls, times: "pd.Series") -> "Provenance":
        dated = times.dropna()
        return cls(dated.max().date().isoformat() if len(dated) else None, undated=len(dated) < len(times))

    def __or__(self, other: "Provenance") -> "Provenance":
        dates = filter(None, (self.trained_until, other.trained_until))
        return Provenance(max(dates, default=None), self.undated or other.undated, self.hindsight or other.hindsight)

    @property
    def in_sample_before(self) -> datetime | None:
        """Two days on, by when that date has ended in every zone."""
        if self.trained_until is None:
            return None
        return datetime.fromisoformat(self.trained_until).replace(tzinfo=UTC) + timedelta(days=2)

    def notes(self) -> list[str]:
        notes = []
        if self.trained_until:
            notes.append(
                f"The text model was trained on text up to {self.trained_until}; results to then are in-sample."
            )
        if self.hindsight:
            notes.append(
                "The text model learned from the starter set, which has no dates and was written with hindsight."
            )
        elif self.undated:
            notes.append("Some of the text model's training text has no date, so it may know of later events.")
        return notes


def describe(
    folder: Path,
    kind: str,
    summary: str,
    provenance: Provenance,
    settings: Mapping[str, Any],
    figures: Mapping[str, Any],
) -> None:
    """Finish a model's folder with its card and manifest."""
    task = {"encoder": "fill-mask", "classifier": "text-classification"}[kind]
    card = [
        f"---\nlanguage: ko\nlibrary_name: transformers\npipeline_tag: {task}\ntags: [hojae]\n---",
        f"# A hojae {kind}",
        summary,
        f'```python\nfrom transformers import pipeline\n\nmodel = pipeline("{task}", "FOLDER_OR_HUB_ID")\n```',
        "## Dates",
        " ".join(provenance.notes()),
        "## Settings",
        table_of(settings),
        "## Figures",
        table_of(figures),
    ]
    (folder / "README.md").write_text("\n\n".join(card) + "\n", encoding="utf-8")
    write_manifest(folder, kind, provenance=asdict(provenance), settings=settings, figures=figures)


def table_of(values: Mapping[str, Any]) -> str:
    rows = (f"| {_cell(name)} | {_cell(value)} |" for name, value in values.items())
    return "\n".join(("| Name | Value |", "|---|---|", *rows))


def _cell(value: object) -> str:
    """A source's name is the user's text, and must not become markup."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(str(value).split()))
