"""`hojae score --file`: a table in, the same table with scores out."""

import pandas as pd

from hojae.data.formats import Source, open_table
from hojae.data.readers import TEXT, read_texts
from hojae.data.storage import PathLike, as_path
from hojae.data.writers import check_writable, write_table
from hojae.workflows.sentiment import Score, Sentiment


def score_file(file: Source, out: PathLike | None = None, *, model: PathLike | Sentiment | None = None) -> pd.DataFrame:
    """The file's rows in their order, with the scored title and the fields of `Score`; written to `out` if given.

    A column of the file's whose name is taken, such as `label`, is kept as `input_label`.
    """
    if out is not None:
        check_writable(as_path(out))
    table = open_table(file, [TEXT])
    texts = read_texts(table)
    scores = Sentiment.load(model).score(texts.title, texts.body)

    names = list(Score._fields)
    for name in map(str, table.cells.columns):
        while name in names:
            name = f"input_{name}"
        names.append(name)
    cells = table.cells.set_axis(names[len(Score._fields) :], axis=1)
    if "title" not in cells:
        cells = cells.assign(title=texts.title)
    scored = cells.join(scores).reset_index(drop=True)
    if out is not None:
        write_table(scored, as_path(out))
    return scored
