"""The page in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # So that the browser itself asks for nothing beyond this machine.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline, "--no-proxy-server"])


@pytest.fixture
def page(browser, url):
    opened, asked, errors = browser.new_page(), [], []
    opened.on("request", lambda request: asked.append(request.url))
    opened.on("pageerror", lambda error: errors.append(error))
    opened.goto(url)
    expect(opened.locator("#loaded")).to_contain_text("300 news items")
    yield opened
    opened.close()
    assert not errors
    assert all(address.startswith((url, "data:")) for address in asked)


def test_a_headline_gets_its_score_and_similar_news_with_candles_all_as_text(page, markup, sentiment):
    page.get_by_label("Headline").fill(markup)
    page.get_by_role("button", name="Search").click()
    stories = page.locator("#news article")
    expect(stories).to_have_count(10)
    expect(page.locator("#news .summary h3")).to_contain_text(sentiment(markup).label)
    expect(stories.first.locator("svg g")).to_have_count(24)
    for part in ("h3", "p", "small"):
        expect(stories.first.locator(part)).to_contain_text(markup)
    assert (page.locator("img").count(), page.title()) == (0, "hojae")

    page.get_by_label("As of").fill("1999-01-01T00:00")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#news")).to_contain_text("No news was known by then")


def test_a_time_gets_similar_charts_and_their_vote_or_a_reason(page):
    page.get_by_label("Time").fill("2000-02-10T12:00")
    page.get_by_label("Voters").select_option("5")
    page.get_by_role("button", name="Match").click()
    expect(page.locator("#charts article svg g")).to_have_count(5 * 12)
    longs = page.locator("#charts article b.long").count()
    expect(page.locator("#charts .shares small").first).to_contain_text(f"{20 * longs}% (")

    page.get_by_label("Time").fill("1999-01-01T00:00")
    page.get_by_role("button", name="Match").click()
    expect(page.locator("#charts .problem")).to_contain_text("no earlier chart")
    expect(page.locator("#charts article")).to_have_count(0)


def test_korean_has_glyphs(page):
    """Without a font, every syllable is the same box."""
    pictures = set()
    for word in ("호재", "급등"):
        page.locator("h1 span").evaluate("(span, word) => span.textContent = word", word)
        pictures.add(page.locator("h1").screenshot())
    assert len(pictures) == 2
