"""The scripts that a quant would write in place of `hojae forecast` and `hojae panel`, with the stock libraries."""

from pathlib import Path

import numpy as np
import pandas as pd


def features(hourly: pd.DataFrame, period: str) -> tuple[pd.DataFrame, pd.Series]:
    """As many columns as hojae's default, and the next bar's label."""
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    bars = hourly.resample(period, on="time").agg(how).dropna()
    ranges, returns = np.log(bars.high / bars.low), np.log(bars.close).diff()
    columns = {"hour": bars.index.hour, "weekday": bars.index.day_of_week}
    for window in (1, 2, 4, 6, 18, 42, 180):
        columns |= {
            f"range_{window}": ranges.ewm(halflife=window).mean(),
            f"volume_{window}": bars.volume / bars.volume.ewm(halflife=window).mean(),
            f"return_{window}": returns.rolling(window).sum(),
            f"rises_{window}": returns.clip(lower=0).rolling(window).sum(),
            f"below_high_{window}": bars.high.rolling(window).max() / bars.close,
            f"above_low_{window}": bars.close / bars.low.rolling(window).min(),
        }
    up, down = bars.high.shift(-1) >= bars.close * 1.0075, bars.low.shift(-1) <= bars.close * 0.9925
    return pd.DataFrame(columns, bars.index), pd.Series(np.select([up, down], [0, 1], 2), bars.index)


def fit(table: pd.DataFrame, labels: pd.Series) -> object:
    """Trees of hojae's number, depth and bins, on every core.

    As in hojae, a trial is calibrated on the latest fifth of the rows, and the model is fitted on them all.
    """
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator
    from xgboost import XGBClassifier

    split = len(table) * 4 // 5
    trees = XGBClassifier(max_depth=3, learning_rate=0.04, max_bin=32, subsample=0.7, colsample_bynode=0.4)
    trees.fit(table[:split], labels[:split])
    calibrated = CalibratedClassifierCV(FrozenEstimator(trees), cv=2).fit(table[split:], labels[split:])
    trees.fit(table, labels)  # the calibrator holds this same object
    return calibrated


def forecast(file: str, out: Path, period: str, start: str) -> None:
    table, labels = features(pd.read_csv(file, parse_dates=["time"]), period)
    folds = []
    for moment in pd.date_range(start, table.index[-1].tz_localize(None), freq="180D", tz="UTC"):
        first, beyond = table.index.searchsorted([moment, moment + pd.Timedelta(days=180)])
        folds.append(fit(table[: first - 1], labels[: first - 1]).predict_proba(table[first:beyond]))
    pd.DataFrame(np.concatenate(folds), columns=["long", "short", "hold"]).to_parquet(out)


def audit(file: str, period: str, cuts: int) -> None:
    """No comparison at all: only the features of two futures at each cut, and the three fits that an audit needs."""
    hourly = pd.read_csv(file, parse_dates=["time"])
    for rows in np.linspace(len(hourly) / 2, len(hourly), 2 * cuts + 1).astype(int):
        table, labels = features(hourly[:rows], period)
    for _ in range(3):
        fit(table, labels)


def panel(file: str, out: Path) -> None:
    """The paper's two models, with hojae's penalties, network, batches and steps."""
    import torch
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.preprocessing import StandardScaler

    wide = pd.read_csv(file).pivot(index="time", columns="symbol")
    pairs = ("close", "open"), ("high", "open"), ("low", "open"), ("close", "high"), ("low", "high")
    values = np.hstack([*(np.log(wide[over] / wide[under]) for over, under in pairs), wide.volume])[:-1]
    returns, first = wide.close.pct_change().mean(axis=1).to_numpy()[1:], len(values) * 11 // 13
    values = StandardScaler().fit(values[:first]).transform(values).astype(np.float32)
    classes = np.quantile(returns[:first], np.arange(1, 11) / 11).searchsorted(returns)
    trained, held = np.split(np.arange(first), [first * 4 // 5])

    strengths = 1 / (first * np.array([100, 30, 10, 3, 1, 0.3]))
    regression = LogisticRegressionCV(Cs=strengths, cv=[(trained, held)], scoring="neg_log_loss")
    said = {"multinomial": regression.fit(values[:first], classes[:first]).predict(values[first:])}

    rows, targets = torch.tensor(values), torch.tensor(classes)
    lstm, head = torch.nn.LSTM(rows.shape[1], 100, 2, batch_first=True), torch.nn.Linear(100, 11)
    optimizer = torch.optim.AdamW([*lstm.parameters(), *head.parameters()], 0.002)
    for step in range(180):
        places = torch.randint(len(trained) - 50, (8, 1)) + torch.arange(50)
        scores = head(lstm(torch.nn.functional.dropout(rows[places]))[0])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores.flatten(0, 1), targets[places].flatten()).backward()
        optimizer.step()
        if step % 15 == 0:
            with torch.no_grad():
                torch.nn.functional.cross_entropy(head(lstm(rows[held])[0]), targets[held])
    with torch.no_grad():
        said["lstm"] = head(lstm(rows)[0])[first:].argmax(1).numpy()
    pd.DataFrame({name: (np.sign(own - 5) * returns[first:]).cumsum() for name, own in said.items()}).to_csv(out)
