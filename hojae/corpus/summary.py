"""What a build tells of itself: report.json, and the data card."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hojae.corpus.clean.stage import SAMPLE_LENGTH
from hojae.corpus.ledger import Ledger
from hojae.corpus.reasons import Reason
from hojae.hub.cards import Provenance, table_of

_SAMPLES = 5
_SOURCES = 50  # the largest are listed
_BARE_DATE = np.array([24, 36], "timedelta64[h]")  # from a date's start to its end: in a given zone, and in any


def provenance_of(ledger: Ledger) -> Provenance:
    """A page that was edited counts from the edit."""
    time, known_at = (ledger.chunks.column(name)[ledger.kept] for name in ("time", "known_at"))
    return Provenance.of_times(pd.Series(np.where(np.isin(known_at - time, _BARE_DATE), time, known_at)))


def skipped_files(ledger: Ledger) -> list[str]:
    documents = np.flatnonzero(
        ledger.chunks.column("is_file") & np.isin(ledger.reasons, [Reason.UNREADABLE, Reason.EMPTY])
    )
    rows = ledger.chunks.take(documents, ["text", "origin"]).to_pylist() if len(documents) else []
    return [
        row["text"] if reason == Reason.UNREADABLE else f"{row['origin']} has no text"
        for row, reason in zip(rows, ledger.reasons[documents], strict=True)
    ]


def dropped(ledger: Ledger) -> dict[str, int]:
    counts = np.bincount(ledger.reasons, minlength=len(Reason))
    return {reason.name.lower(): int(counts[reason]) for reason in Reason if reason != Reason.KEPT}


def samples(ledger: Ledger) -> dict[str, list[dict[str, Any]]]:
    """For each reason, some of the documents that it dropped, from all over the inputs."""
    found = {}
    for reason in Reason:
        if reason != Reason.KEPT and len(documents := np.flatnonzero(ledger.reasons == reason)):
            documents = np.unique(documents[np.linspace(0, len(documents) - 1, _SAMPLES, dtype=int)])
            rows = found[reason.name.lower()] = _excerpts(ledger, documents)
            if reason in (Reason.DUPLICATE, Reason.NEAR_DUPLICATE):
                for row, match in zip(rows, _excerpts(ledger, ledger.matches[documents]), strict=True):
                    row["match"] = match
    return found


def sources(ledger: Ledger) -> dict[str, dict[str, int]]:
    kept = ledger.kept
    columns = {"read": None, "documents": kept, "characters": ledger.characters * kept}
    counts = {name: np.bincount(ledger.sources, weights).astype(int) for name, weights in columns.items()}
    largest = pd.DataFrame(counts, ledger.source_names).sort_values("characters", ascending=False, kind="stable")
    return {str(name): row.to_dict() for name, row in largest[:_SOURCES].iterrows()}  # type: ignore[misc]


def data_card(report: Mapping[str, Any], provenance: Provenance, settings: Mapping[str, Any]) -> str:
    splits = ["train", "validation"] if report["held_out"] else ["train"]
    files = "".join(f"\n  - split: {split}\n    path: {split}-*.parquet" for split in splits)
    language = "ko" if settings["language"] == "ko" else "[ko, multilingual]"
    dates = f"The last dated text is from {provenance.trained_until}." if provenance.trained_until else ""
    card = [
        f"---\nlanguage: {language}\ntask_categories: [fill-mask]\ntags: [hojae]\n"
        f"configs:\n- config_name: default\n  data_files:{files}\n---",
        "# A hojae corpus",
        "Cleaned and de-duplicated text for pretraining. E-mail addresses, phone numbers and resident-registration "
        "numbers are masked; names are not. The text remains under the terms of its sources.",
        '```python\nfrom datasets import load_dataset\n\ncorpus = load_dataset("FOLDER_OR_HUB_ID")\n```',
        table_of({name: report[name] for name in ("documents", "held_out", "characters", "crypto_share")}),
        "## Dates",
        f"{dates} {'Some text has no date, and may be later.' if provenance.undated else ''}".strip(),
        "## Characters by source",
        table_of({name: counts["characters"] for name, counts in report["sources"].items() if counts["documents"]}),
        "## Documents dropped",
        table_of(report["dropped"]),
        "## Settings",
        table_of(settings),
    ]
    return "\n\n".join(card) + "\n"


def _excerpts(ledger: Ledger, documents: np.ndarray) -> list[dict[str, Any]]:
    rows = ledger.chunks.take(documents, ["origin", "text"])
    return rows.set_column(1, "text", pc.utf8_slice_codeunits(rows["text"], 0, SAMPLE_LENGTH)).to_pylist()
