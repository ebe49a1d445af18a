"""A Parquet file that grows. It knows which spans of time it covers, so that a download resumes anywhere."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hojae.data.errors import InputError
from hojae.data.storage import FORMAT, new_file, remove_leftovers

Span = tuple[int, int]  # from, and up to but not including

_RECORD = b"hojae"  # in the file's own metadata, so that rows and spans change together


class Store:
    def __init__(self, path: Path, holds: dict[str, str], key: str) -> None:
        """`holds` says what belongs in the file, which the caller has locked. Only a `key`'s first row stays."""
        self.path, self._holds, self._key = path, holds, key
        self._spans: dict[str, list[Span]] = {}
        self._parts: list[pd.DataFrame] = []
        self._keys: set[Any] = set()
        self._unsaved = False
        self.latest: int | None = None  # the time of the newest row
        remove_leftovers(path)
        if path.exists():
            self._load()

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    @property
    def rows(self) -> pd.DataFrame:
        """All rows, oldest first. There must be some."""
        if len(self._parts) > 1:
            self._parts = [pd.concat(self._parts).sort_values("time", kind="stable", ignore_index=True)]
        return self._parts[0]

    def spans(self, source: str = "") -> list[Span]:
        return self._spans.get(source, [])

    def missing(self, start: int, end: int, source: str = "") -> list[Span]:
        holes = []
        for first, last in [*self.spans(source), (end, end)]:
            if start < min(first, end):
                holes.append((start, min(first, end)))
            start = max(start, last)
        return holes

    def add(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the rows that are new, and return them."""
        rows = rows.drop_duplicates(self._key)
        keys = self._keys_of(rows)
        new = rows.loc[[key not in self._keys for key in keys]].sort_values("time", kind="stable", ignore_index=True)
        if len(new):
            self._parts.append(new)
            self._keys.update(keys)
            self._unsaved, self.latest = True, max(self.latest or 0, to_moment(new.time.iloc[-1]))
        return new

    def cover(self, start: int, end: int, source: str = "") -> None:
        """Record that every row of this span has been added."""
        merged: list[Span] = []
        for first, last in sorted([*self.spans(source), (start, max(start, end))]):
            if merged and first <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        self._spans[source] = merged

    def save(self, spans_too: bool = False) -> None:
        """Write the file if it has new rows, or with `spans_too` in any case."""
        if not self._parts or not (self._unsaved or spans_too):
            return
        table = pa.Table.from_pandas(self.rows, preserve_index=False)
        record = {"format": FORMAT, "holds": self._holds, "spans": self._spans}
        with new_file(self.path) as scratch:
            pq.write_table(table.replace_schema_metadata({_RECORD: json.dumps(record)}), scratch)
        self._unsaved = False

    def _load(self) -> None:
        try:
            record = json.loads(pq.read_schema(self.path).metadata[_RECORD])
        except (pa.ArrowException, OSError, KeyError, TypeError):
            raise InputError(f"{self.path} exists and is not a download of hojae's; name another file") from None
        if record["format"] > FORMAT:
            raise InputError(f"{self.path} has format {record['format']}, from a later hojae; upgrade to add to it")
        if record["holds"] != self._holds:
            held, wanted = (" ".join(holds.values()) for holds in (record["holds"], self._holds))
            raise InputError(f"{self.path} holds {held}, not {wanted}; name another file")
        self._spans = {source: list(map(tuple, spans)) for source, spans in record["spans"].items()}
        self._parts = [pd.read_parquet(self.path)]
        self._keys, self.latest = set(self._keys_of(self.rows)), to_moment(self.rows.time.iloc[-1])

    def _keys_of(self, rows: pd.DataFrame) -> list[Any]:
        """Times as integers, since years of minutes would take a gigabyte as Timestamps."""
        keys = rows[self._key]
        return (keys.astype("int64") if self._key == "time" else keys).tolist()


def to_times(moments: Any) -> pd.DatetimeIndex:
    """Timestamps from milliseconds; NaT from None."""
    return pd.to_datetime(list(moments), unit="ms", utc=True).as_unit("us")


def to_moment(time: pd.Timestamp) -> int:
    return time.value // 1_000_000
