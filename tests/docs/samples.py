"""The files that the manual's examples name, invented and small."""

import bz2

import pandas as pd

import hojae
from benchmarks.book_worlds import planted_book
from benchmarks.worlds import minute_market
from hojae.finetune.starter import STARTER_FILES

START, NOW = pd.Timestamp("2024-10-01", tz="UTC"), pd.Timestamp("2025-03-10 04:00", tz="UTC")
OHLCV = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
WIKI = "<mediawiki><page><title>{}</title><ns>0</ns><revision><text>{}</text></revision></page></mediawiki>"


def market(days, seed, symbols=1):
    """Minute bars that run a day past NOW."""
    minutes = minute_market(days, seed, symbols=symbols)
    return minutes.assign(time=minutes.time + (NOW + pd.Timedelta(days=1, minutes=-1) - minutes.time.max()))


def merged(minutes, period):
    return minutes.resample(period, on="time").agg(OHLCV).reset_index()


def page(title, body):
    return f"<html><head><title>{title}</title></head><body><article><p>{body}</p></article></body></html>"


class Samples:
    def __init__(self):
        labelled = pd.concat(map(hojae.read_labelled, STARTER_FILES)).sample(frac=1, random_state=0)
        articles = labelled[labelled.body.str.len() > 60][["title", "body"]]
        self.labelled, self.pages = labelled[:160], [page(*row) for row in articles[-3:].to_numpy()]
        self.wiki = WIKI.format(*articles.iloc[-4])
        self.news = articles[:400].assign(time=pd.date_range(START, NOW, periods=400).floor("s"))
        self.minutes = market((NOW - START).days, seed=0).drop(columns="symbol")
        self.funding = pd.DataFrame({"time": pd.date_range(START, NOW, freq="8h", unit="us"), "rate": 0.0001})
        self.book = planted_book(3_000, 0.3, seed=0)

    def write(self, folder):
        for name in ("pages", "news"):
            (folder / name).mkdir()
            for number, html in enumerate(self.pages):
                (folder / name / f"{number}.html").write_text(html, "utf-8")
        (folder / "kowiki.xml.bz2").write_bytes(bz2.compress(self.wiki.encode()))
        self.labelled[:100].to_excel(folder / "labelled.xlsx", index=False)
        hourly = merged(self.minutes, "h")
        daily = merged(self.minutes, "4h").assign(time=lambda bars: pd.bdate_range("2010-01-04", periods=len(bars)))
        tables = {
            "test.csv": self.labelled[100:],
            "news.csv": self.news,
            "btc-1h.csv": hourly[hourly.time < NOW - pd.Timedelta(days=2)],
            "funding.csv": self.funding,
            "sp500-daily.csv": pd.concat(daily.assign(symbol=name) for name in "AB"),
        }
        for name, table in tables.items():
            table.to_csv(folder / name, index=False)
        market(40, seed=1, symbols=2).to_parquet(folder / "coins-1m.parquet")
        planted_book(300, 0.3, seed=1, start="2024-02-01").to_parquet(folder / "later-book.parquet")
