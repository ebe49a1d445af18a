"""`hojae audit`: make a run again from its own inputs, with no cache, and look for the future in it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from hojae.data.errors import check_range
from hojae.data.storage import PathLike
from hojae.trading.forecast.audit import doubts, find_leaks, refitted
from hojae.trading.forecast.folder import study_of
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.saved import read_run
from hojae.trading.forecast.settings import AUDIT_CUTS
from hojae.workflows.sentiment import Sentiment
from hojae.workflows.text_models import CachedTextModels

if TYPE_CHECKING:
    from hojae.retrieval.embedder import Embedder


def audit(
    run: PathLike,
    *,
    cuts: int = AUDIT_CUTS,
    sentiment: PathLike | Sentiment | None = None,
    embedder: "PathLike | Embedder | None" = None,
    plugin: PathLike | None = None,
    **parts: Any,
) -> dict[str, Any]:
    """Run the as-of test at `cuts` moments. `leaks` names each column that fails it, and says how.

    `plugin`, or the `parts` model, features and labels, are your own code, as given to `forecast`.
    """
    check_range("cuts", cuts, 1, below=10_000)
    saved, own = read_run(run), Plugin.of(plugin, **parts)
    text_models = CachedTextModels.of(saved, sentiment, embedder, cache=False)
    study = study_of(saved, own, text_models, rescore=True)
    study.features = study.maker.table(study.history, study.groups)
    leaks = find_leaks(study, saved.given, cuts)

    again = refitted(study, study.folds()[-1], study.features, study.history.outcomes)
    reproduced = bool(np.allclose(again, saved.forecasts[again.columns].iloc[-len(again) :], rtol=0, atol=1e-6))
    notes = doubts(study) + text_models.provenance.notes() if text_models else []
    if not reproduced:
        notes.append("The last fit does not give the saved forecasts: the code, a library or the machine has changed.")
    return {
        "passed": reproduced and not leaks,
        "reproduced": reproduced,
        "features": study.features.shape[1],
        "cuts": cuts,
        "leaks": [asdict(leak) for leak in leaks],
        "notes": notes,
    }
