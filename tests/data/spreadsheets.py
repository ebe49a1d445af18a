"""Random tables, and the ways in which people and programs save them."""

import csv
import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import xlsxwriter

ZONE = "Asia/Seoul"
NAMES = {
    "time": ["time", "Date", "일시", "날짜", "Timestamp ", "DATETIME"],
    "open": ["open", "Open", "시가", "시가(원)"],
    "high": ["high", "HIGH", "고가"],
    "low": ["low", "Low (USD)", "저가"],
    "close": ["close", "close_price", "종가"],
    "volume": ["volume", "Vol.", "거래량", "Volume BTC"],
    "title": ["title", "Headline", "제목"],
    "body": ["body", "content", "본문"],
    "label": ["label", "Sentiment", "라벨"],
    "rate": ["rate", "Funding Rate", "펀딩비"],
}
WORDS = ["비트코인", "똠방각하", "급등", "美", "SEC,", '"1억', '간다"', "3.5%", "a;b", "NA", "ETF", "…", "1,234", "'x'"]
TIMES = {
    "iso": lambda at: at.isoformat(),
    "utc": lambda at: f"{at.tz_convert('UTC'):%Y-%m-%dT%H:%M:%S.000Z}",
    "clock": lambda at: f"{at:%Y-%m-%d} {at.hour}:{at:%M}",
    "korean": lambda at: f"{at:%Y.%m.%d.} {'오후' if at.hour >= 12 else '오전'} {(at.hour - 1) % 12 + 1}:{at:%M}",
    "words": lambda at: f"{at.year}년 {at.month}월 {at.day}일 {at.hour}시 {at.minute}분",
    "american": lambda at: f"{at.month}/{at.day}/{at.year} {(at.hour - 1) % 12 + 1}:{at:%M:%S} {'AP'[at.hour // 12]}M",
    "european": lambda at: f"{at:%d.%m.%Y %H:%M}",
    "mail": lambda at: f"{at.day_name()[:3]}, {at.day} {at.month_name()[:3]} {at:%Y %H:%M:%S %z}",
    "compact": lambda at: f"{at:%Y%m%d%H%M%S}",
    "serial": lambda at: f"{(at.tz_localize(None) - pd.Timestamp('1899-12-30')) / pd.Timedelta(days=1):.5f}",
    "seconds": lambda at: str(int(at.timestamp())),
    "milliseconds": lambda at: f"{int(at.timestamp())}000",
    "microseconds": lambda at: f"{int(at.timestamp())}000000",
    "nanoseconds": lambda at: f"{int(at.timestamp())}000000000",
}
NUMBERS = {
    "plain": "{:.2f}".format,
    "grouped": "{:,.2f}".format,
    "won": "₩{:,.2f}".format,
    "원": "{:,.2f}원".format,
    "thousands": lambda value: f"{value / 1000:.5f}K",
    "exponent": "{:.10E}".format,
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "points": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    "spaces": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", " ,")),
}


def pick(draw, options):
    return list(options)[draw.integers(len(options))]


def table_of(kind, draw, rows=30):
    """As the reader of that kind should return it. It starts on a 13th or later, which settles day and month."""
    start = pd.Timestamp("2021-01-13", tz="UTC") + pd.DateOffset(
        months=int(draw.integers(48)), days=int(draw.integers(9))
    )
    time = pd.date_range(start, periods=rows, freq="97min", unit="us")
    if kind == "funding":
        return pd.DataFrame({"time": time, "rate": draw.integers(-300, 300, rows) / 1e6})
    if kind == "bars":
        prices = (10 ** draw.uniform(2, 7.5) * np.exp(draw.normal(0, 0.01, rows + 1).cumsum())).round(2)
        opens, closes = prices[:-1], prices[1:]
        highs, lows = (np.maximum(opens, closes) + 1).round(2), (np.minimum(opens, closes) - 1).round(2)
        columns = {"open": opens, "high": highs, "low": lows, "close": closes}
        return pd.DataFrame({"time": time, **columns, "volume": draw.uniform(0, 9999, rows).round(2)})

    def lines(count):
        return "\n".join(" ".join(draw.choice(WORDS, 4)) for _ in range(count))

    texts = pd.DataFrame({"title": [lines(1) for _ in time], "body": [lines(draw.integers(3)) for _ in time]})
    if kind == "labelled":
        return texts.assign(label=draw.choice(["bullish", "bearish", "neutral"], rows), time=time)
    return pd.DataFrame({"time": time}).join(texts).assign(source="", known_at=time + pd.Timedelta(minutes=2))


def typed_up(table, draw):
    """The header and the rows as text, and the column of the table that each came from."""
    columns, number = {}, NUMBERS[pick(draw, NUMBERS)]
    for name in draw.permutation([name for name in table if name in NAMES]).tolist():
        header, cells = pick(draw, NAMES[name]), table[name].tolist()
        if name == "time" and draw.random() < 0.2:
            local, clock = table.time.dt.tz_convert(ZONE), pick(draw, ["%H:%M", "%H%M%S", "%H시 %M분"])
            columns["time"] = ["일자", *local.dt.strftime(pick(draw, ["%Y-%m-%d", "%Y%m%d", "%Y. %m. %d."]))]
            columns["clock"] = ["시간", *local.dt.strftime(clock)]
        elif name == "time":
            columns[name] = [header, *map(TIMES[pick(draw, TIMES)], table.time.dt.tz_convert(ZONE))]
        elif name == "rate":
            columns[name] = [header, *map(pick(draw, ["{:.6f}".format, "{:.4%}".format]), cells)]
        else:
            columns[name] = [header, *(cells if isinstance(cells[0], str) else map(number, cells))]
    if draw.random() < 0.3:
        columns["other"] = ["비고", *["확인"] * len(table)]
    header, *rows = map(list, zip(*columns.values(), strict=True))
    return header, rows[:: pick(draw, [1, -1])], list(columns)


def save(header, rows, draw, folder):
    """The file, and the number that its editor gives to each of the rows."""
    suffix = pick(draw, [".csv", ".csv", ".csv", ".txt", ".xlsx", ".json", ".jsonl", ".parquet"])
    path = folder / f"내 자료{suffix}"
    if suffix in (".json", ".jsonl", ".parquet"):
        records = [dict(zip(header, row, strict=True)) for row in rows]
        if suffix == ".parquet":
            pd.DataFrame(records).to_parquet(path)
        else:
            whole = [pick(draw, [records, {"code": 0, "result": {"list": records}}])]
            path.write_text("\n".join(map(json.dumps, whole if suffix == ".json" else records)))
        return path, list(range(1, len(rows) + 1))

    above = pick(draw, [[], [], [["비트코인 자료"], []], [["# exported 2025-01-01"], ["Date", "2025-01-01"], []]])
    below = pick(draw, [[], [], [[], [""] * len(header)], [[], ["출처: 거래소"]], [["합계"]]])
    lines = [*above, header, *rows, *below]
    if draw.random() < 0.3:
        lines.insert(len(above) + 1 + draw.integers(len(rows)), pick(draw, [[], header]))
    if suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    else:
        delimiter, text = "\t" if suffix == ".txt" else pick(draw, ",;\t|"), io.StringIO()
        if draw.random() < 0.2:
            lines.insert(0, [f"sep={delimiter}"])
        ending, quoting = pick(draw, ["\r\n", "\n"]), pick(draw, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(lines)
        encoding = pick(draw, ["utf-8", "utf-8-sig", "cp949", "utf-16"])
        content = (text.getvalue().replace("₩", "\\") if encoding == "cp949" else text.getvalue()).encode(encoding)
        path = _packed(path, content, pick(draw, ["", "", ".gz", ".zip"]))
    numbers = {id(line): number for number, line in enumerate(lines, 1)}
    return path, [numbers[id(row)] for row in rows]


def _packed(path, content, packing):
    packed = path.with_name(path.name + packing)
    if packing == ".zip":
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(path.name, content)
    else:
        packed.write_bytes(gzip.compress(content) if packing else content)
    return packed
