"""Other futures for a study's past: none at all, or noise."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from hojae.trading.forecast.history import TEXT, between
from hojae.trading.forecast.run import Study

_NOISE_BARS, _NOISE_ITEMS = 200, 100  # that follow a cut


def other_futures(
    study: Study, given: pd.DataFrame, moment: pd.Timestamp, random: np.random.Generator
) -> Iterator[tuple[str, Study]]:
    """Studies that share this one's past. In one there is no future, and in the other it is noise."""
    bars, news, extra = given[given.time < moment], study.history.news, study.history.extra
    past_news, past_extra = (None if rows is None else between(rows, None, moment) for rows in (news, extra))
    text_models = None if past_news is None else _Reread(study, max(0, len(past_news) - _NOISE_ITEMS))

    def made(bars: pd.DataFrame, news: pd.DataFrame | None, extra: pd.DataFrame | None) -> Study:
        texts = None if news is None else news[TEXT]
        return Study(bars, study.step, study.settings, study.plugin, texts, text_models, extra)

    yield "cut off", made(bars, past_news, past_extra)

    # Most of the noise comes within hours, where leaks reach.
    delays = np.sort(random.random(_NOISE_ITEMS) ** 4) * _NOISE_BARS * study.period.total_seconds()
    times = (moment + pd.to_timedelta(delays.astype(int) + 1, "s")).as_unit("us")
    if news is not None:
        noise = news.sample(_NOISE_ITEMS, replace=True, random_state=random).assign(known_at=times)
        news = pd.concat([past_news, noise])
    if extra is not None:
        values = extra.drop(columns="known_at").dropna(axis=1, how="all")
        numbers = random.normal(values.mean(), values.std(ddof=0) + 1, (len(times), values.shape[1]))
        noise = pd.DataFrame(numbers, columns=values.columns).assign(known_at=times)
        extra = pd.concat([past_extra, noise], ignore_index=True)
    yield "replaced by noise", made(continued(bars, study, moment, random), news, extra)


class _Reread:
    """A study's text models, which read only what follows its `kept` first items.

    So the last real items are read again among the noise, and show whether their batch matters.
    """

    def __init__(self, study: Study, kept: int) -> None:
        assert study.text_models is not None
        self._models, self._history, self._kept = study.text_models, study.history, kept
        self.identities, self.provenance = self._models.identities, self._models.provenance

    def score(self, news: pd.DataFrame) -> np.ndarray:
        assert self._history.news is not None
        return self._after(self._history.news[["bullish", "bearish"]].to_numpy(), self._models.score, news)

    def embed(self, news: pd.DataFrame) -> np.ndarray:
        assert self._history.embeddings is not None
        return self._after(self._history.embeddings, self._models.embed, news)

    def _after(self, known: np.ndarray, read: Callable[[pd.DataFrame], np.ndarray], news: pd.DataFrame) -> np.ndarray:
        return np.concatenate([known[: min(self._kept, len(news))], read(news[self._kept :])])


def continued(
    bars: pd.DataFrame,
    study: Study,
    moment: pd.Timestamp,
    random: np.random.Generator | None,
    periods: int = _NOISE_BARS,
) -> pd.DataFrame:
    """The bars, then a wild random walk from `moment`; or without `random`, a price that never moves again."""
    count, price = periods * -(-study.period // study.step), bars.close.iloc[-1]
    size = 4 * float(study.settings.barrier or 0) * (study.step / study.period) ** 0.5
    moves, above, below, volume = np.zeros((4, count)) if random is None else random.standard_normal((4, count))
    closes = price * np.exp(np.cumsum(size * moves))
    opens = np.append(price, closes[:-1]) * np.exp(size * above / 10)
    future = {
        "time": pd.date_range(moment, periods=count, freq=study.step, unit="us"),
        "open": opens,
        "high": np.maximum(opens, closes) * np.exp(size * np.abs(above)),
        "low": np.minimum(opens, closes) / np.exp(size * np.abs(below)),
        "close": closes,
        "volume": (bars.volume.mean() + 1) * np.exp(volume),
    }
    return pd.concat([bars[list(future)], pd.DataFrame(future)], ignore_index=True)
