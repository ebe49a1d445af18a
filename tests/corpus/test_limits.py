"""What is too large is named and left out, and the rest is built."""

import gzip

import pytest

from hojae import InputError
from hojae.corpus.clean import stage
from hojae.corpus.pages import html
from hojae.corpus.read import inputs, pieces
from tests.corpus.archives import tarred, zipped

NEWS = "이더리움 재단이 업그레이드 일정을 확정했다고 밝혔다."
CHAT = b'{"messages": [{"id": 1, "type": "message", "text": "' + b"a" * 2_000
ZEROS = bytes(10**7)


@pytest.fixture
def skipped(build, tmp_path):
    """Why a file was left out of a build in which another was kept."""

    def run(name, content):
        (tmp_path / "good.txt").write_text(NEWS, "utf-8")
        (tmp_path / name).write_bytes(content)
        corpus = build([tmp_path / name, tmp_path / "good.txt"])
        assert corpus["texts"] == [NEWS]
        return corpus["skipped_files"][-1]

    return run


@pytest.mark.parametrize(
    ("module", "limit", "name", "content", "message"),
    [
        (stage, "LARGEST_DOCUMENT", "a.md", b"a" * 1_001, "one document of over"),
        (pieces, "LARGEST_TEXT", "a.html.gz", gzip.compress(b"a" * 1_001), "split it"),
        (pieces, "LARGEST_PDF", "a.pdf", b"a" * 1_001, "split it"),
        (pieces, "LARGEST_CHAT_EXPORT", "a.json", CHAT, "export fewer chats"),
        (html, "MOST_ELEMENTS", "a.html", b"<p>a" * 1_001, "over 1,000 elements"),
    ],
    ids=["document", "page", "pdf", "chat", "elements"],
)
def test_a_file_past_a_limit_is_named(skipped, monkeypatch, module, limit, name, content, message):
    monkeypatch.setattr(module, limit, 1_000)
    problem = skipped(name, content)
    assert problem.startswith(name)
    assert message in problem


def test_a_build_of_one_row_that_is_too_long_says_so(build, monkeypatch):
    monkeypatch.setattr(stage, "LARGEST_DOCUMENT", 10)
    with pytest.raises(InputError, match="DataFrame, row 1: it is one document of over"):
        build([NEWS])


@pytest.mark.parametrize(
    "members",
    [
        lambda: {"a.txt": ZEROS},
        lambda: {"a.txt.gz": gzip.compress(ZEROS)},
        lambda: {"a.zip": zipped({"a.txt": ZEROS})},
        lambda: {"a.tar.xz": tarred({".hidden": ZEROS})},
    ],
    ids=["member", "compressed member", "inner archive", "hidden member"],
)
def test_an_archive_that_unpacks_to_too_much_is_given_up(skipped, monkeypatch, members):
    monkeypatch.setattr(inputs, "ALWAYS_UNPACKED", 0)
    assert "to its end (it unpacks to over 200" in skipped("all.zip", zipped(members()))


def test_archives_are_opened_three_deep(skipped):
    content = zipped({"a.txt": NEWS + NEWS})
    for _ in range(3):
        content = zipped({"a.zip": content})
    assert "lies inside 3 other archives" in skipped("a.zip", content)


def test_a_page_that_trips_the_extractor_costs_only_itself(skipped, monkeypatch):
    monkeypatch.setattr(html, "_main_text", lambda tree: 1 / 0)
    assert skipped("a.html", b"<p>a").startswith("a.html: its text cannot be extracted")


@pytest.mark.parametrize("opening", ["<div>", "<font><br>", "<ul><li>"])
def test_tags_that_are_never_closed_lose_no_line(opening):
    lines = [f"{number}일 {NEWS}" for number in range(900)]
    text = html.read_html(("<body>" + "".join(opening + line for line in lines)).encode()).text
    assert text.split("\n") == lines
