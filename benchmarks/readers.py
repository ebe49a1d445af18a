"""The readers and writers, beside the pandas that a user would write for the same table. Ours also check each row."""

import json
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.harness import data, seconds

OURS = "import hojae\nfrom hojae.data.writers import write_table"
PEER = "import json\nimport pandas as pd"
_ISO = "t['time'] = pd.to_datetime(t.time, utc=True, format='ISO8601')\nt = t.sort_values('time')"
_EPOCH = "t['time'] = pd.to_datetime(t.time, unit='ms', utc=True)\nt = t.sort_values('time')"
_KOREAN = (
    "clock = t['일시'].str.replace('오전', 'AM').str.replace('오후', 'PM')\n"
    "t['time'] = pd.to_datetime(clock, format='%Y.%m.%d. %p %I:%M').dt.tz_localize('Asia/Seoul').dt.tz_convert('UTC')\n"
    "t = t.sort_values('time')"
)
_TIDY = "\nt['{0}'] = t.{0}.str.normalize('NFC').str.replace('[ \\t\\xa0]+', ' ', regex=True).str.strip()"
_OHLCV = ["open", "high", "low", "close", "volume"]


class Job(NamedTuple):
    """`ours` and `peers` are Python, in which `path` is the input, `frame` its table, and `out` a new path."""

    source: str
    suffix: str
    save: Callable[[pd.DataFrame, Path], object]
    ours: str
    peers: list[str]  # the fastest counts
    most_rows: int


def _csv(options: str, then: str, engines: tuple[str, ...] = ("c", "pyarrow")) -> list[str]:
    return [f"t = pd.read_csv(path, engine={engine!r}, {options})\n{then}" for engine in engines]


def _save_csv(frame: pd.DataFrame, path: Path, **options: Any) -> None:
    frame.to_csv(path, index=False, **options)


def _save_parquet(frame: pd.DataFrame, path: Path) -> None:
    frame.to_parquet(path)


def _one_market(bars: pd.DataFrame) -> pd.DataFrame:
    """The symbols one after another, on one clock."""
    return bars[_OHLCV].assign(time=pd.date_range("2024-01-01", periods=len(bars), freq="min", tz="UTC", unit="ms"))


def _save_binance(bars: pd.DataFrame, path: Path) -> None:
    bars = _one_market(bars).astype({"time": "int64"})
    columns = [bars[["time", *_OHLCV]], bars.time + 59_999, *(bars.volume * share for share in (3, 1, 0.5, 1.5, 0))]
    _save_csv(pd.concat(columns, axis=1), path, header=False, float_format="%.8f")


def _save_korean(bars: pd.DataFrame, path: Path) -> None:
    bars = _one_market(bars)[::-1]
    clock = bars.time.dt.tz_localize(None).dt.strftime("%Y.%m.%d. %p %I:%M")
    table = bars[_OHLCV].map("{:,}".format).set_axis(["시가", "고가", "저가", "종가", "거래량"], axis=1)
    table.insert(0, "일시", clock.str.replace("AM", "오전").str.replace("PM", "오후"))
    _save_csv(table, path, encoding="cp949")


def _save_json(frame: pd.DataFrame, path: Path, lines: bool = False) -> None:
    frame.to_json(path, orient="records", date_format="iso", lines=lines)


def _save_reply(bars: pd.DataFrame, path: Path) -> None:
    rows = _one_market(bars).astype({"time": "int64"})[["time", *_OHLCV, "volume"]].astype(str).to_numpy()[::-1]
    path.write_text(json.dumps({"retCode": 0, "result": {"list": rows.tolist()}}))


def _save_excel(frame: pd.DataFrame, path: Path) -> None:
    frame.assign(time=frame.time.dt.tz_localize(None)).to_excel(path, index=False, engine="xlsxwriter")


_BARS, _HEADLINES, _ARTICLES = "bars/perps-1m.parquet", "news/english.parquet", "news/korean.parquet"
_FUNDING = "bars/btcusdt-funding.csv"
_READ_BARS, _READ_NEWS, _NAMES = "hojae.read_bars(path)", "hojae.read_news(path)", ["time", *_OHLCV]
_PARQUET = ["t = pd.read_parquet(path).sort_values('time')"]
_JSON = [f"t = pd.read_json(path)\n{_ISO}", f"t = pd.DataFrame(json.loads(path.read_bytes()))\n{_ISO}"]
_LINES = [f"t = pd.read_json(path, lines=True, engine={engine!r})\n{_ISO}" for engine in ("ujson", "pyarrow")]
_REPLY = f"t = pd.DataFrame(json.loads(path.read_bytes())['result']['list'], columns={[*_NAMES, 'turnover']})"
_WRITERS = {
    ".csv": "to_csv(out, index=False)",
    ".parquet": "to_parquet(out)",
    ".jsonl": "to_json(out, orient='records', lines=True, date_format='iso', force_ascii=False, double_precision=15)",
    ".xlsx": "astype({'time': 'str'}).to_excel(out, index=False, engine='xlsxwriter')",
}
JOBS = {
    "bars_csv": Job(_BARS, ".csv", _save_csv, _READ_BARS, _csv("", _ISO), 400_000),
    "bars_binance": Job(
        _BARS, ".csv", _save_binance, _READ_BARS,
        _csv("header=None, usecols=[0, 1, 2, 3, 4, 5]", f"t.columns = {_NAMES}\n{_EPOCH}"), 400_000,
    ),
    "bars_korean_excel": Job(
        _BARS, ".csv", _save_korean, "hojae.read_bars(path, 'Asia/Seoul')",
        _csv("encoding='cp949', thousands=','", _KOREAN, ("c",)), 100_000,
    ),
    "bars_semicolons": Job(
        _BARS, ".csv", lambda frame, path: _save_csv(frame, path, sep=";", decimal=","), _READ_BARS,
        _csv("sep=';', decimal=','", _ISO), 400_000,
    ),
    "bars_parquet": Job(_BARS, ".parquet", _save_parquet, _READ_BARS, _PARQUET, 400_000),
    "bars_xlsx": Job(
        _BARS, ".xlsx", _save_excel, "hojae.read_bars(path, 'UTC')",
        [f"t = pd.read_excel(path, engine='calamine')\n{_ISO}"], 30_000,
    ),
    "bars_json": Job(_BARS, ".json", _save_json, _READ_BARS, _JSON, 100_000),
    "bars_jsonl": Job(_BARS, ".jsonl", lambda frame, path: _save_json(frame, path, True), _READ_BARS, _LINES, 400_000),
    "bars_bybit": Job(_BARS, ".json", _save_reply, _READ_BARS, [f"{_REPLY}.astype(float)\n{_EPOCH}"], 100_000),
    "funding_csv": Job(_FUNDING, ".csv", _save_csv, "hojae.read_funding(path)", _csv("", _ISO), 5_800),
    "headlines_csv": Job(_HEADLINES, ".csv", _save_csv, _READ_NEWS, _csv("", _ISO + _TIDY.format("title")), 67_000),
    "headlines_csv_untidied": Job(_HEADLINES, ".csv", _save_csv, _READ_NEWS, _csv("", _ISO), 67_000),
    "headlines_parquet_untidied": Job(_HEADLINES, ".parquet", _save_parquet, _READ_NEWS, _PARQUET, 67_000),
    "labelled_csv": Job(
        "labelled/crypto-headlines.csv", ".csv", _save_csv, "hojae.read_labelled(path)", _csv("", _ISO), 3_200
    ),
    "articles_csv": Job(_ARTICLES, ".csv", _save_csv, _READ_NEWS, _csv("", _ISO + _TIDY.format("body"), ("c",)), 4_400),
    "articles_csv_untidied": Job(_ARTICLES, ".csv", _save_csv, _READ_NEWS, _csv("", _ISO, ("c",)), 4_400),
} | {
    f"write_{suffix[1:]}": Job(
        _HEADLINES, suffix, _save_parquet, "write_table(frame, out)", [f"frame.{call}"],
        20_000 if suffix == ".xlsx" else 67_000,
    )
    for suffix, call in _WRITERS.items()
}  # fmt: skip


def prepare(name: str, rows: int, folder: Path) -> dict[str, Any]:
    """The names that a job's code uses."""
    job = JOBS[name]
    frame = (pd.read_csv if job.source.endswith(".csv") else pd.read_parquet)(data(job.source))[:rows]
    frame = frame.rename(columns={"timestamp": "time", "date": "time"})
    if name.startswith("write"):  # as `hojae score --file` would
        frame = frame.assign(
            **{label: 1 / (frame.index + 3.0 + len(label)) for label in ("bullish", "neutral", "score")}
        )
    job.save(frame, path := folder / f"{name}{'.parquet' if name.startswith('write') else job.suffix}")
    return {"path": path, "frame": frame, "out": folder / f"out{job.suffix}"}


def best_seconds(codes: list[str], names: dict[str, Any]) -> list[float]:
    """The best run of each. They take turns, so that a slow spell of the machine falls on all."""
    exec(f"{OURS}\n{PEER}", names)
    programs = [compile(code, "job", "exec") for code in codes]

    def run(program: CodeType) -> float:
        names["out"].unlink(missing_ok=True)
        return seconds(lambda: exec(program, names))

    rounds: list[list[float]] = []
    while len(rounds) < 3 or (sum(map(sum, rounds[1:])) < 1 and len(rounds) < 50):
        rounds.append([*map(run, programs)])
    return [*map(min, zip(*rounds, strict=True))]


def measure(scratch: Path) -> dict[str, Any]:
    ours, ratios = {}, {}
    for name, job in JOBS.items():
        for rows in (1_000, job.most_rows):
            key, names = f"{name}.{rows}", prepare(name, rows, scratch)
            ours[key], *peers = best_seconds([job.ours, *job.peers], names)
            ratios[key] = min(peers) / ours[key]
    return {"ratios": ratios, "seconds": ours}
