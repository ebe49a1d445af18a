"""`hojae score --file`: a table in, the same table with scores out, a block at a time."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hojae.data.formats import Source, open_blocks
from hojae.data.labels import LabelMap
from hojae.data.readers import TEXT, read_texts
from hojae.data.storage import PathLike, as_path
from hojae.data.terminal import progress
from hojae.data.writers import check_writable, schema_of, write_blocks
from hojae.inference.explain import strongest
from hojae.workflows.sentiment import FLAGS, Score, Sentiment, table_of, warn_of_uncovered

_BLOCK, _ROWS = 2**20, 8_192  # characters read, and rows scored, at once
_EXPLAINED_ROWS = 64
_ADDED = pa.schema(
    {"label": pa.large_string()} | dict.fromkeys(Score._fields[1:], pa.float64()) | dict.fromkeys(FLAGS, pa.bool_())
)


def score_file(
    file: Source,
    out: PathLike,
    *,
    model: PathLike | Sentiment | None = None,
    explain: bool = False,
    model_labels: LabelMap | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Write the file's rows to `out` in their order, each with its score and flags, and return how many there were.

    A column of the file's whose name is taken, such as `label`, is kept as `input_label`. `explain` adds `words`, those
    that drove the score. `model_labels` and `device` go to `Sentiment.load`.
    """
    check_writable(path := as_path(out))
    rows = ScoredRows(file, model, explain, model_labels, device, path)
    write_blocks(rows, rows.schema, path)
    return {**rows.counts, "out": str(out)}


class ScoredRows:
    """The blocks of the result. The file is read through first, so that its last row cannot spoil an hour's work."""

    def __init__(
        self,
        file: Source,
        model: PathLike | Sentiment | None,
        explain: bool,
        model_labels: LabelMap | None,
        device: str,
        out: Path | None = None,
    ) -> None:
        self._file, self._explains, self.counts = file, explain, Counter[str]()
        self._added = _ADDED.append(pa.field("words", pa.large_string())) if explain else _ADDED
        self.schema = pa.unify_schemas([schema_of(self._counted(), out), self._added])
        self._sentiment = Sentiment.load(model, labels=model_labels, device=device)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        size = _EXPLAINED_ROWS if self._explains else _ROWS
        with progress("Scoring", self.counts["rows"], show=self.counts["rows"] > size) as advance:
            for cells, texts in self._blocks():
                for start in range(0, len(cells), size):
                    scores = self._scores(texts[start : start + size], show=self.counts["rows"] <= size)
                    self.counts.update({flag: int(scores[flag].sum()) for flag in FLAGS})
                    yield cells[start : start + size].join(scores)
                    advance(len(scores))
        warn_of_uncovered(self.counts["uncovered"], self.counts["rows"])

    def _scores(self, texts: pd.DataFrame, show: bool) -> pd.DataFrame:
        pairs = list(zip(texts.title.tolist(), texts.body.tolist(), strict=True))
        scores = table_of(self._sentiment.classifier.read(pairs, show), texts.index, flags=True)
        if self._explains:
            scores["words"] = [strongest(self._sentiment.explain(*pair)) for pair in pairs]
        return scores

    def _counted(self) -> Iterator[pd.DataFrame]:
        for cells, _ in self._blocks():
            self.counts["rows"] += len(cells)
            yield cells

    def _blocks(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        for table in open_blocks(self._file, [TEXT], _BLOCK):
            texts, names = read_texts(table), list(self._added.names)
            for name in map(str, table.cells.columns):
                while name in names:
                    name = f"input_{name}"
                names.append(name)
            cells = table.cells.set_axis(names[len(self._added) :], axis=1)
            yield cells if "title" in cells else cells.assign(title=texts.title), texts
