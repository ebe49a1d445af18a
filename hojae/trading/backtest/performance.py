"""The figures of an equity curve."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.bootstrap import interval, resampled_means
from hojae.trading.policy.advice import YEAR

_NORMAL = NormalDist()


def bar_returns(equity: np.ndarray) -> np.ndarray:
    """Each bar's return; 0 once the account is empty. Here and in the next two, `equity` may hold a curve a row."""
    before = equity[..., :-1]
    return np.divide(np.diff(equity), before, out=np.zeros(before.shape), where=before > 0)


def drawdown(equity: np.ndarray) -> np.ndarray:
    """How far equity stands below its peak so far, as a share of that peak."""
    return 1 - equity / np.maximum.accumulate(equity, axis=-1)


def yearly_sharpe(equity: np.ndarray, years: float) -> Any:
    returns = bar_returns(equity)
    return sharpe_of(returns.mean(-1), np.mean(returns**2, -1)) * np.sqrt(returns.shape[-1] / years)


def sharpe_of(mean: Any, square: Any) -> Any:
    """The Sharpe ratio of one bar, from the mean return and the mean of its square. Cash earns nothing."""
    return mean / np.sqrt(np.maximum(square - mean**2, 1e-18))


def years_of(marks: pd.DatetimeIndex) -> float:
    return (marks[-1] - marks[0]) / YEAR


def spread_over(marks: int, most: int) -> np.ndarray:
    """The places of all of a curve's marks, or of `most` at even steps from the first to the last."""
    return np.linspace(0, marks - 1, min(marks, most)).round().astype(int)


def summary(equity: np.ndarray, years: float) -> dict[str, float]:
    return {
        "total_return": float(equity[-1] / equity[0] - 1),
        "sharpe": float(yearly_sharpe(equity, years)),
        "max_drawdown": float(drawdown(equity).max()),
    }


def performance(equity: np.ndarray, years: float) -> dict[str, Any]:
    """The summary, with intervals."""
    returns = bar_returns(equity)
    mean, square, growth = map(resampled_means, (returns, returns**2, np.log1p(returns.clip(-1 + 1e-12))))
    return summary(equity, years) | {
        "total_return_interval": interval(np.expm1((growth * len(returns)).clip(max=700))),
        "sharpe_interval": interval(sharpe_of(mean, square) * np.sqrt(len(returns) / years)),
    }


def deflated(equity: np.ndarray, years: float, tried: int) -> dict[str, Any]:
    """After Bailey and López de Prado, "The Deflated Sharpe Ratio".

    Luck's share is the best Sharpe ratio to expect of `tried` worthless settings. They are taken as independent, which
    errs on the strict side. `edge_probability` is the paper's statistic: the confidence that ours is beyond that.
    """
    returns = bar_returns(equity)
    count, gamma = len(returns), np.euler_gamma
    luck = 0.0
    if tried > 1:
        best = (1 - gamma) * _NORMAL.inv_cdf(1 - 1 / tried) + gamma * _NORMAL.inv_cdf(1 - 1 / (tried * np.e))
        luck = best / np.sqrt(count)
    sharpe, probability = sharpe_of(returns.mean(), np.mean(returns**2)), None
    if (deviation := returns.std()) > 0:
        scores = (returns - returns.mean()) / deviation
        skewness, kurtosis = np.mean(scores**2 * scores), np.mean((scores**2) ** 2)  # other powers are slow
        variance = 1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2
        probability = _NORMAL.cdf((sharpe - luck) * np.sqrt((count - 1) / max(variance, 1e-12)))
    return {
        "settings_tried": tried,
        "deflated_sharpe": float((sharpe - luck) * np.sqrt(count / years)),
        "edge_probability": probability,
    }
