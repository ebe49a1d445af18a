"""Any amount of Korean news that nobody wrote, with near-copies planted in it.

Words follow each other as they do in the real text (a first-order Markov chain), so the articles have real
vocabulary, bylines and notices, and next to no four words in common.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import data

PLANTED_ONE_IN, SIMILARITY = 25, 0.8
_FOOTER = "홍길동 기자 desk@example.com▶ 네이버에서 구독하기<저작권자 ⓒ 예시일보, 무단 전재 및 재배포 금지>"
_FILE_BYTES = 50_000_000


def write_articles(folder: Path, size: int) -> dict[str, str]:
    """Write about `size` bytes of JSON Lines. Return the url of each planted copy and of its original."""
    folder.mkdir(parents=True)
    random, planted, written = np.random.default_rng(size), {}, 0
    for number, text in enumerate(_articles(random)):
        rows = [(f"article-{number}", number, text)]
        if number % PLANTED_ONE_IN == 0:
            rows.append((f"copy-{number}", number + 600, _near_copy(text, random)))
            planted[rows[1][0]] = rows[0][0]
        for url, minute, content in rows:
            row = {"url": url, "time": 1_600_000_000 + 60 * minute, "source": f"site-{minute % 7}", "text": content}
            # A copy lands in another file than its original.
            with (folder / f"{written // _FILE_BYTES + (url in planted):03}.jsonl").open("ab") as file:
                written += file.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
        if written >= size:
            return planted
    raise AssertionError("the articles are endless")


def similarity(one: str, other: str) -> float:
    """Jaccard's, over runs of five characters as they stand: the usual measure, not hojae's own."""
    runs, others = ({text[start : start + 5] for start in range(len(text) - 4)} for text in (one, other))
    return len(runs & others) / len(runs | others)


def _articles(random: np.random.Generator) -> Iterator[str]:
    news = pd.read_parquet(data("news/korean.parquet"))
    general = pd.read_json(data("prose/general.jsonl.gz"), lines=True)
    codes, words = pd.factorize(np.array(" ".join([*news.title, *news.body, *general.text]).split(), object))
    followers = np.roll(codes, -1)[codes.argsort(kind="stable")]
    counts = np.bincount(codes)
    starts = counts.cumsum() - counts
    while True:
        walks = [random.choice(codes, 2_000)]
        for _ in range(1_000):
            following = followers[starts[walks[-1]] + random.integers(counts[walks[-1]])]
            walks.append(np.where(random.random(2_000) < 0.2, random.choice(codes, 2_000), following))
        for walk in np.array(walks).T:
            own = words[walk[: int(np.clip(random.lognormal(5.2, 0.7), 40, 1_000))]].tolist()
            lines = [own[:8], *(own[start : start + 45] for start in range(8, len(own), 45))]
            ending = random.choice([f" 밝혔다.{_FOOTER}", "\n속보를 실시간으로 받아 보는 방법", ""])
            yield "\n".join(map(" ".join, lines)) + ending


def _near_copy(text: str, random: np.random.Generator) -> str:
    """As many words replaced or dropped, all over the text, as leave it at `SIMILARITY` or just above."""
    words = text.split(" ")
    places = random.permutation(len(words))
    others = [words[place] if random.random() < 0.7 else "" for place in random.permutation(len(words))]

    def edited(count: int) -> str:
        changes = {place: others[place] for place in places[:count].tolist()}
        return " ".join(filter(None, (changes.get(place, word) for place, word in enumerate(words))))

    low, high = 0, len(words) // 4
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if similarity(text, edited(middle)) >= SIMILARITY else (low, middle - 1)
    return edited(low)
