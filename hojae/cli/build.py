"""`hojae corpus build`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hojae
from hojae.corpus.settings import CorpusSettings
from hojae.data.command import AsJson, Zone, show
from hojae.data.errors import InputError


def build(
    inputs: Annotated[list[str], Argument(help="Files, folders, archives, crawls, corpora, or hf:OWNER/NAME.")],
    out: Annotated[Path, Option(help="The folder for the corpus.")],
    exclude: Annotated[list[str] | None, Option(help="A file of evaluation text to keep out; repeatable.")] = None,
    until: Annotated[str | None, Option(help="Keep only text known before this date begins, in UTC.")] = None,
    keep_undated: Annotated[bool, Option("--keep-undated", help="With --until, keep text without a date.")] = False,
    weight: Annotated[list[str] | None, Option(help="NAME=WEIGHT: an input's or source's part in the mix.")] = None,
    language: Annotated[str, Option(help="ko, or any.")] = CorpusSettings.language,
    similarity: Annotated[float, Option(help="How alike near-copies are, at least.")] = CorpusSettings.similarity,
    tz: Zone = None,
    workers: Annotated[int | None, Option(help="Processes on this machine.  [default: one for each core]")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address, to run on its workers.")] = None,
    as_json: AsJson = False,
) -> None:
    """Clean and de-duplicate text into Parquet shards. Run it again to resume.

    \b
    Example: hojae corpus build pages/ news.csv --exclude test.csv --out corpus
    Example: hojae corpus build news/ kowiki.xml.bz2 --weight news/=3 --weight kowiki.xml.bz2=1 --out corpus
    """
    report = hojae.build_corpus(
        inputs,
        out,
        exclude=exclude or (),
        until=until,
        keep_undated=keep_undated,
        weights=dict(map(_weight, weight or ())),
        language=language,
        similarity=similarity,
        tz=tz,
        workers=workers,
        scheduler=scheduler,
    )
    show(report if as_json else _brief(report), as_json)


def _brief(report: dict[str, Any]) -> dict[str, Any]:
    """What fits a terminal; report.json has the rest."""
    skipped = report["skipped_files"]
    return report | {
        "dropped": {reason: count for reason, count in report["dropped"].items() if count} or None,
        "skipped_files": skipped[:10] + [f"{len(skipped) - 10} more, named in report.json"] * (len(skipped) > 10),
        "repeated_lines": report["repeated_lines"]["removed"],
        "sources": None,
        "samples": None,
    }


def _weight(flag: str) -> tuple[str, float]:
    name, _, weight = flag.rpartition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise InputError(f"--weight {flag} has no number; write it as news.csv=3") from None
