"""Charts as numbers. A window is made from its own bars alone, so nothing here is fitted and nothing looks ahead."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

CHANNELS = ("open", "high", "low", "close", "volume", "volatility")
_USUAL_LOG_RANGE = -5  # between that of a minute and that of a day


def chart_windows(bars: pd.DataFrame, window: int) -> np.ndarray:
    """Windows by bars by `CHANNELS`, one window for each bar from the `window`th on.

    Prices are measured from the last close in units of the window's own range, so they give its shape at any level
    and period. The range is then a channel of its own. Each channel varies by about 1.
    """
    if len(bars) < window:
        return np.empty((0, window, len(CHANNELS)))
    columns = np.column_stack([np.log(bars[list(CHANNELS[:4])].to_numpy(float)), bars.volume.to_numpy(float)])
    opens, highs, lows, closes, volumes = np.ascontiguousarray(sliding_window_view(columns.T, window, axis=1))
    before = np.column_stack([opens[:, 0], closes[:, :-1]])
    usual = (np.maximum(highs, before) - np.minimum(lows, before)).mean(1, keepdims=True).clip(1e-5)
    shapes = [(prices - closes[:, -1:]) / (usual * np.sqrt(window) / 2) for prices in (opens, highs, lows, closes)]
    busy = 2 * np.log((volumes / volumes.mean(1, keepdims=True).clip(1e-300)).clip(0.1))
    volatility = np.broadcast_to(2 * (np.log(usual) - _USUAL_LOG_RANGE), closes.shape)
    return np.stack([*shapes, busy, volatility], axis=-1)
