"""What a run's figures mean, and what to bear in mind about them, in plain sentences."""

from collections.abc import Iterator
from typing import Any

from hojae.trading.bars import is_gap
from hojae.trading.forecast.audit import doubts
from hojae.trading.forecast.run import Study

_FEW_BARS = 1_000  # with fewer, a correlation of 0.06 is within chance
_LOPSIDED = 0.9  # the share of one label


def notes(study: Study, figures: dict[str, Any]) -> list[str]:
    found = ["The market is simulated: these figures say nothing about a real one."] * study.simulated
    found += [*_on_skill(study, figures), *_on_inputs(study)]
    return [*found, *_on_news(study, figures)] if study.uses_news else found


def _on_skill(study: Study, figures: dict[str, Any]) -> Iterator[str]:
    if figures["log_loss_gain_interval"][0] <= 0:
        yield "The forecasts show no skill beyond knowing how common each label is."
    elif figures["return_correlation_interval"][0] <= 0:
        yield "The forecasts beat the labels' frequencies, but show no skill at the sign or size of the return."
    if figures["bars"] < _FEW_BARS:
        yield f"Only {figures['bars']} forecasts were scored. A small edge takes thousands to show; give more bars."
    shares = study.forecasts.label.value_counts(normalize=True)
    if shares.iloc[0] > _LOPSIDED and study.plugin.labels is None:
        yield (
            f"{shares.iloc[0]:.0%} of the labels are {shares.index[0]}, so accuracy says little; "
            f"try a {'lower' if shares.index[0] == 'hold' else 'higher'} --barrier than {study.settings.barrier:.2g}."
        )


def _on_inputs(study: Study) -> Iterator[str]:
    bars, is_forecast = study.bars, study.bars.end >= study.first
    gaps = (bars.time.shift(-1) - bars.end)[is_gap(bars, study.period) & is_forecast]
    if len(gaps):
        yield (
            f"Gaps in the bars: {len(gaps)}, the longest {gaps.max().total_seconds() / 3600:,.0f} hours. "
            "A forecast before a gap is not scored."
        )
    missing = study.features.loc[is_forecast, study.maker.columns.get("extra", [])].isna().sum()
    if missing.any():
        counts = ", ".join(f"{name} {count:,}" for name, count in missing[missing > 0].items())
        yield f"Forecasts for which an extra series had not begun or had gone stale: {counts}."
    if study.plugin.parts:
        yield "The run uses your own code; hojae audit tests whether that can see the future."


def _on_news(study: Study, figures: dict[str, Any]) -> Iterator[str]:
    assert study.text_models is not None
    if (silent := len(study.forecasts) - figures["bars_with_feed"]) > 0:
        yield f"For {silent:,} of the {len(study.forecasts):,} forecasts the news feed had not begun or was down."
    if not (study.features.news_count[study.bars.end < study.fitted_at] > 0).any():
        yield (
            f"All the news came after the last fit, on {study.fitted_at:%Y-%m-%d}, so no model learned from it; "
            "give older news, or fewer --refit-days."
        )
    yield from doubts(study) + study.text_models.provenance.notes()
    if figures["in_sample_bars"]:
        yield f"{figures['in_sample_bars']:,} of the forecasts are in-sample, and may flatter the result."

    tried = [row for row in figures.get("ablation", []) if row["features"] == "+sentiment"]
    if helped := [row["model"] for row in tried if row["verdict"] == "helps"]:
        yield (
            f"News sentiment helps {len(helped)} of {len(tried)} models tried ({', '.join(helped)}); "
            "a test can pass by chance, about once in 40."
        )
    elif tried:
        yield "News sentiment is not shown to help any model tried."
    else:
        yield "These figures do not say whether the news helped; hojae forecast --ablate tests that."
