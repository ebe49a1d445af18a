"""A study from bars to a saved run. Everything that can be refused is refused before any news is scored."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, check_choice
from hojae.data.storage import new_folder, write_manifest
from hojae.hub.cards import Provenance
from hojae.trading.bars import PERIOD, merge, one_symbol, step_of
from hojae.trading.features import chart_features, news_bars, sentiment_features
from hojae.trading.forecast.labels import LABELS, OUTCOMES, UNKNOWN, by_label, next_outcomes
from hojae.trading.forecast.models import FORECASTERS
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.forecast.skill import skill
from hojae.trading.forecast.walk import first_decision, walk_forward
from hojae.trading.simulated import SIMULATED


@dataclass(frozen=True)
class ScoredNews:
    items: pd.DataFrame  # known_at, bullish and bearish
    model_hash: str
    provenance: Provenance


class Study:
    def __init__(self, bars: pd.DataFrame, settings: ForecastSettings) -> None:
        check_choice("model", settings.model, FORECASTERS)
        self.settings = settings
        bars, self.symbol = one_symbol(bars, settings.symbol)
        self.given, self.step = bars, step_of(bars.time)
        self.bars = merge(bars)
        self.outcomes = next_outcomes(self.bars, settings.barrier)
        self.first = first_decision(self.bars.end, self.outcomes, settings.start)

    def usable(self, news: pd.DataFrame) -> pd.DataFrame:
        """The news that falls inside a bar."""
        inside = news[news_bars(self.bars, news.known_at) >= 0]
        if inside.empty:
            spans = [f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}" for times in (news.known_at, self.bars.end)]
            raise InputError(f"the news ({spans[0]}) misses the bars ({spans[1]}); give files that overlap")
        return inside

    def run(self, out: Path, news: ScoredNews | None = None) -> dict[str, Any]:
        features = chart_features(self.bars)
        if news:
            features = features.join(sentiment_features(self.bars, news.items))
        fit = FORECASTERS[self.settings.model]
        forecasts, bundle = walk_forward(
            fit, self.bars.end, features, self.outcomes, self.first, self.settings.refit_days
        )

        names = np.array(LABELS)[by_label(np.eye(len(OUTCOMES))).argmax(1)]
        outcome = self.outcomes.outcome[forecasts.index]
        forecasts["label"] = pd.Series(names[outcome], forecasts.index).mask(outcome == UNKNOWN)
        forecasts["next_return"] = self.outcomes.next_return[forecasts.index].mask(outcome == UNKNOWN)
        learned_until = news and news.provenance.in_sample_before
        forecasts["in_sample"] = forecasts.time < learned_until if learned_until else False
        forecasts["simulated"] = self.symbol == SIMULATED

        figures = skill(forecasts) | {"simulated": self.symbol == SIMULATED}
        if news:
            figures["bars_with_news"] = int(features.score[forecasts.index].notna().sum())
            figures["in_sample_bars"] = int(forecasts.in_sample.sum())
        figures["notes"] = self._notes(figures, news)

        with new_folder(out, "run") as folder:
            forecasts.to_parquet(folder / "forecasts.parquet", index=False)
            self.bars.assign(symbol=self.symbol).to_parquet(folder / "bars.parquet", index=False)
            if self.step < PERIOD:
                self.given.to_parquet(folder / "finer.parquet", index=False)
            bundle.model.save(folder)
            write_manifest(
                folder,
                "run",
                symbol=self.symbol,
                settings=asdict(self.settings) | {"period": "4h"},
                step_seconds=self.step.total_seconds(),
                features=features.columns.tolist(),
                outcome_frequencies=bundle.frequencies.tolist(),
                outcome_returns=bundle.returns.tolist(),
                text_model=news and {"content_hash": news.model_hash, **asdict(news.provenance)},
                figures=figures,
            )
        return figures

    def _notes(self, figures: dict[str, Any], news: ScoredNews | None) -> list[str]:
        notes = ["The market is simulated: these figures say nothing about a real one."] * figures["simulated"]
        if figures["log_loss_gain_interval"][0] <= 0:
            notes.append("The forecasts show no skill beyond knowing how common each label is.")
        gaps = (self.bars.time.shift(-1) - self.bars.end)[self.bars.end >= self.first]
        if len(hours := gaps[gaps >= PERIOD].dt.total_seconds() / 3600):
            notes.append(
                f"Gaps in the bars: {len(hours)}, the longest {hours.max():,.0f} hours. "
                "A forecast before a gap is not scored, but its position is held through it."
            )
        if news:
            notes += news.provenance.notes()
            if figures["in_sample_bars"]:
                notes.append(
                    f"{figures['in_sample_bars']:,} of the forecasts are in-sample, and may flatter the result."
                )
        return notes
