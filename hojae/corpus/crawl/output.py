"""The crawl's folder: Parquet shards that only ever grow in number, and the report."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hojae.corpus.crawl.frontier import Frontier
from hojae.corpus.crawl.schedule import Host
from hojae.corpus.crawl.settings import CrawlSettings
from hojae.corpus.shards import TIME
from hojae.data import storage
from hojae.data.errors import InputError

KIND = "crawl"
STATE = "crawl.sqlite"
SHARD_CHARACTERS = 16_000_000
_REPORT = "report.json"
_SAMPLES = 5
_OTHER_HOSTS = 20
_SCHEMA = pa.schema({"text": pa.string(), "source": pa.string(), "time": TIME, "known_at": TIME, "url": pa.string()})


def claim(folder: Path) -> None:
    """Make sure that the folder is new, empty or an earlier crawl's."""
    if not (folder / storage.MANIFEST).is_file():
        storage.check_replaceable(folder, KIND)
        folder.mkdir(parents=True, exist_ok=True)
        storage.write_manifest(folder, KIND)
    if _REPORT in storage.read_manifest(folder, KIND)["files"] and not (folder / STATE).is_file():
        raise InputError(f"{folder / STATE} is missing, so this crawl cannot go on; restore it or name a new folder")


def recover(folder: Path, frontier: Frontier) -> None:
    """Finish what a killed run left half done, and refuse changed files before any request is made."""
    for name in ("pages-*.parquet", _REPORT, storage.MANIFEST):
        for leftover in folder.glob(f".{name}.partial-{'[0-9a-f]' * 8}"):
            leftover.unlink()
    save_pages(folder, frontier)
    hashes = storage.check_intact(folder, KIND, "*.parquet")["files"]
    storage.check_untouched([folder / _REPORT, folder / _next_shard(frontier)], hashes)


def save_pages(folder: Path, frontier: Frontier) -> None:
    """A kill before the last step only has the same shard written again."""
    if rows := frontier.unsaved_pages():
        shard = pa.BufferOutputStream()
        pq.write_table(pa.table(list(zip(*rows, strict=True)), schema=_SCHEMA), shard, compression="zstd")
        storage.add_files(folder, KIND, {_next_shard(frontier): shard.getvalue().to_pybytes()})
        frontier.mark_saved()


def _next_shard(frontier: Frontier) -> str:
    return f"pages-{frontier.recall('shards'):05}.parquet"


def save_report(folder: Path, report: Mapping[str, Any], **facts: Any) -> None:
    content = json.dumps(report, indent=2, ensure_ascii=False) + "\n"
    storage.add_files(folder, KIND, {_REPORT: content.encode()}, **facts)


def tally(frontier: Frontier, hosts: Mapping[str, Host], settings: CrawlSettings) -> dict[str, Any]:
    """What became of every URL met so far, over all runs."""
    counts: Counter[str] = Counter()
    sources: Counter[str] = Counter()
    others: Counter[str] = Counter()
    samples: dict[str, list[str]] = {}
    waiting = "max_pages" if frontier.kept >= settings.max_pages else "interrupted"
    for url, host, status, depth in frontier.outcomes():
        if status == "page":
            sources[host] += 1
        elif status == "queued" and host not in hosts:
            status = "off_host"
            others[host] += 1
        elif status == "queued":
            status = "too_deep" if depth > settings.depth else hosts[host].left or waiting
        counts[status] += 1
        if counts[status] <= _SAMPLES:
            samples.setdefault(status, []).append(url)
    return {
        "pages": counts.pop("page", 0),
        "listings": counts.pop("listing", 0),
        "redirects": counts.pop("redirect", 0),
        "sources": dict(sources.most_common()),
        "skipped": {reason: {"count": count, "samples": samples[reason]} for reason, count in counts.most_common()},
        "other_hosts": dict(others.most_common(_OTHER_HOSTS)),
        "notes": [f"{host.name} was left for another run: {host.note}" for host in hosts.values() if host.left],
    }
