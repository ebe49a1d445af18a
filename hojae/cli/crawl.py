"""`hojae corpus crawl`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.corpus.crawl.settings import CrawlSettings as Default
from hojae.data.command import AsJson, Zone, show


def crawl(
    urls: Annotated[list[str], Argument(help="Pages, sitemaps, RSS or Atom feeds, or text files of URLs.")],
    out: Annotated[Path, Option(help="The folder for the pages.")],
    host: Annotated[list[str] | None, Option(help="A host to allow beside those of the URLs; repeatable.")] = None,
    depth: Annotated[int, Option(help="Links to follow from a given or listed page; 0 for none.")] = Default.depth,
    max_pages: Annotated[int, Option(help="Stop when the folder holds this many.")] = Default.max_pages,
    max_bytes: Annotated[int, Option(help="Skip a reply that unpacks to more.")] = Default.max_bytes,
    delay: Annotated[float, Option(help="Least seconds between requests to a host.")] = Default.delay,
    timeout: Annotated[float, Option(help="Seconds for one whole request.")] = Default.timeout,
    retries: Annotated[int, Option(help="Further tries after a temporary failure.")] = Default.retries,
    max_wait: Annotated[float, Option(help="Leave a host that asks to wait more seconds.")] = Default.max_wait,
    contact: Annotated[str | None, Option(help="Your e-mail address or URL, for the User-Agent.")] = None,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Collect pages from the given hosts, as robots.txt allows. Run it again to resume, or to add what is new.

    \b
    Example: hojae corpus crawl https://example.com/ --out pages
    Example: hojae corpus crawl https://example.com/rss.xml --depth 0 --tz Asia/Seoul --out news
    """
    report = hojae.crawl(
        urls,
        out,
        hosts=host or (),
        depth=depth,
        max_pages=max_pages,
        max_bytes=max_bytes,
        delay=delay,
        timeout=timeout,
        retries=retries,
        max_wait=max_wait,
        contact=contact,
        tz=tz,
    )
    skipped = {reason: urls["count"] for reason, urls in report["skipped"].items()}
    brief = {"sources": None, "skipped": skipped or None, "other_hosts": report["other_hosts"] or None}
    show(report if as_json else report | brief, as_json)
