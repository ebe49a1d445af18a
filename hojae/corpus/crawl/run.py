"""`hojae.crawl`: from seeds to a folder of pages."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from typing import Any

from hojae.corpus.crawl.settings import CrawlSettings
from hojae.data.errors import InputError, check_extra
from hojae.data.storage import PathLike, as_path
from hojae.data.terminal import progress
from hojae.data.times import parse_zone

_REMEDIES = {
    "off_host": "allow the host with --host",
    "too_deep": "raise --depth",
    "too_large": "raise --max-bytes",
    "timeout": "raise --timeout",
    "asked_to_wait": "run it again then, or raise --max-wait",
    "robots_txt": "the site does not allow it",
    "no_text": "text that scripts draw is not seen",
}


def crawl(urls: PathLike | Iterable[PathLike], out: PathLike, **settings: Any) -> dict[str, Any]:
    """Collect the pages that these pages, sitemaps, feeds or files of URLs lead to, and return the report.

    The keywords are those of `CrawlSettings`. A second call with the same `out` resumes, or adds what is new.
    """
    chosen = CrawlSettings(**settings)
    parse_zone(chosen.tz)
    check_extra("crawl", "feedparser", "protego", "urllib3")
    from hojae.corpus.crawl import output
    from hojae.corpus.crawl.frontier import Frontier
    from hojae.corpus.crawl.schedule import Scheduler
    from hojae.corpus.crawl.urls import Scope, read_seeds

    seeds, folder = read_seeds(urls), as_path(out)
    scope = Scope(seeds, chosen.hosts)
    output.claim(folder)
    try:
        with closing(Frontier(folder / output.STATE, scope)) as frontier:
            output.recover(folder, frontier)
            frontier.begin(seeds, chosen)
            scheduler = Scheduler(frontier, scope, seeds, chosen)
            before = shown = frontier.kept
            try:
                with progress("Pages", max(chosen.max_pages, before)) as advance:
                    advance(before)
                    for _ in scheduler.run():
                        advance(frontier.kept - shown)
                        shown = frontier.kept
                        if frontier.unsaved >= output.SHARD_CHARACTERS:
                            output.save_pages(folder, frontier)
                frontier.remember("finished", True)
            finally:  # after Ctrl-C too, the folder is ready to build from
                output.save_pages(folder, frontier)
                counts = {"pages": frontier.kept, "new_pages": frontier.kept - before, "requests": scheduler.requests}
                report = counts | output.tally(frontier, scheduler.hosts, chosen)
                output.save_report(folder, report, settings=asdict(chosen))
    except sqlite3.DatabaseError as error:
        raise InputError(f"{folder / output.STATE} cannot be used ({error}); check the disk and run it again") from None
    if not report["pages"]:
        raise InputError(f"no page was collected: {_why(report)}")
    return report


def _why(report: dict[str, Any]) -> str:
    causes = [
        f"{skipped['count']} skipped as {reason}, such as {skipped['samples'][0]}"
        + (f" ({_REMEDIES[reason]})" if reason in _REMEDIES else "")
        for reason, skipped in report["skipped"].items()
    ]
    return (
        "; ".join(report["notes"][:3] + causes[:3]) or "the sitemaps, feeds and redirects lead to none; check the URLs"
    )
