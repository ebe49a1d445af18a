"""What a model was trained on, kept in its manifest and told in its card."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hojae.data.storage import MANIFEST, PathLike, as_path, read_json, read_manifest, write_manifest
from hojae.hub.privacy import scrubbed, without_folders

if TYPE_CHECKING:
    import pandas as pd

KINDS = ("classifier", "encoder", "embedder", "tokenizer", "corpus")
CARD = "README.md"
NO_ID = "FOLDER_OR_HUB_ID"
_OTHER_TERMS = "The terms of the data, and of any base model, apply as well."
_LICENCE_SECTION = re.compile(rf"## Licence\n\n.* {re.escape(_OTHER_TERMS)}\n")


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
        return cls(**read_manifest(folder, *KINDS)["provenance"])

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
    *,
    data: Mapping[str, Any] | str | None = None,
    base_model: PathLike | None = None,
) -> None:
    """Finish a model's folder with its card and manifest.

    `data` tells what it was trained on, as a sentence or a table. `base_model` is the folder or id it started from.
    """
    facts = {
        "summary": summary,
        "base_model": base_model and public_name(base_model),
        "data": data,
        "provenance": asdict(provenance),
        "settings": settings,
        "figures": figures,
    }
    (folder / CARD).write_text(model_card(folder, kind, facts), encoding="utf-8")
    write_manifest(folder, kind, **facts)


def public_name(model: PathLike) -> str:
    """A hub id, or a folder's name without the way to it."""
    return as_path(model).resolve().name if as_path(model).is_dir() else str(model)


def model_card(folder: Path, kind: str, facts: Mapping[str, Any]) -> str:
    """The card that a manifest's facts make. It says so where one is lacking."""
    config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
    metadata, use = _use(kind, config)
    base, data = facts.get("base_model"), facts.get("data") or "Unknown: the folder does not record it."
    if base and "/" in base:  # the hub rejects a base that is not one of its ids
        metadata["base_model"] = base
    labels = config.get("id2label", {}) if kind == "classifier" else {}
    sections = {
        "Use": f"```python\n{use}\n```",
        "Label order": labels and table_of({n: labels[n] for n in sorted(labels, key=int)}, ("Id", "Label")),
        "Base model": base and _cell(base),
        "Training data": data if isinstance(data, str) else table_of(data),
        "Dates": " ".join(Provenance(**facts["provenance"]).notes()),
        "Settings": facts.get("settings") and table_of(facts["settings"]),
        "Figures": table_of(facts["figures"]) if facts.get("figures") else "None were recorded.",
    }
    fields = "".join(f"{name}: {json.dumps(value)}\n" for name, value in metadata.items())
    language = "language: ko\n" if facts.get("settings") else ""  # known only of what hojae trained
    card = [f"---\n{language}{fields}tags: [hojae]\n---", f"# A hojae {kind}", facts.get("summary")]
    card += [f"## {title}\n\n{text}" for title, text in sections.items() if text]
    return "\n\n".join(filter(None, card)) + "\n"


def _use(kind: str, config: Mapping[str, Any]) -> tuple[dict[str, str], str]:
    """The metadata that tells the hub how to load the model, and the code that tells a reader."""
    if kind == "corpus":
        return {}, f'from datasets import load_dataset\n\ncorpus = load_dataset("{NO_ID}")'
    if kind == "tokenizer":
        code = f'from transformers import AutoTokenizer\n\ntokenizer = AutoTokenizer.from_pretrained("{NO_ID}")'
        return {"library_name": "transformers"}, code
    if kind == "embedder":
        code = f'from sentence_transformers import SentenceTransformer\n\nmodel = SentenceTransformer("{NO_ID}")'
        return {"library_name": "sentence-transformers", "pipeline_tag": "sentence-similarity"}, code
    task = "fill-mask" if has_head(config, "MaskedLM") else "feature-extraction"
    task = "text-classification" if kind == "classifier" else task
    code = f'from transformers import pipeline\n\nmodel = pipeline("{task}", "{NO_ID}")'
    return {"library_name": "transformers", "pipeline_tag": task}, code


def has_head(config: Mapping[str, Any], head: str) -> bool:
    return any(name.endswith(f"For{head}") for name in config.get("architectures") or ())


def addressed(card: str, repo: str, license: str | None, earlier_id: str = NO_ID) -> str:
    """A generated card as the hub gets it: with the repository's id in its code, and a licence."""
    from huggingface_hub import RepoCard

    parsed = RepoCard(card.replace(f'"{earlier_id}"', f'"{repo}"'))
    parsed.data["license"] = license
    terms = f"Published under `{license}`." if license else "No licence was given, so none is granted."
    body = _LICENCE_SECTION.sub("", parsed.text).rstrip()
    parsed.text = f"{body}\n\n## Licence\n\n{terms} {_OTHER_TERMS}\n"
    return without_folders(parsed.content)


def table_of(values: Mapping[str, Any], heads: tuple[str, str] = ("Name", "Value")) -> str:
    rows = (f"| {_cell(name)} | {_cell(value)} |" for name, value in scrubbed(values).items() if _is_set(value))
    return "\n".join((f"| {' | '.join(heads)} |", "|---|---|", *rows))


def _is_set(value: object) -> bool:
    return value is not None and _cell(value) != ""


def _cell(value: object) -> str:
    """A source's name is the user's text, and must not become markup."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{_cell(name)} {_cell(inner)}" for name, inner in value.items())
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(str(value).split()))
