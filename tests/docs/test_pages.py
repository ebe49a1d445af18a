import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_benchmarks_lead_somewhere(page):
    text = page.read_text("utf-8")
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for name in re.findall(r"python -m\sbenchmarks\s([a-z_]+)", text):
        assert "def measure(" in (ROOT / f"benchmarks/{name}.py").read_text("utf-8")


def test_the_korean_readme_has_the_same_examples_and_figures():
    def examples(text):
        return [re.sub(r" +#.*", "", block) for block in re.findall(r"```.*?```", text, re.DOTALL)]

    def figures(text):
        return set(re.findall(r"\d+\.\d+|\d+%", text))

    english, korean = ((ROOT / name).read_text("utf-8") for name in ("README.md", "README.ko.md"))
    assert examples(korean) == examples(english)
    assert figures(korean) == figures(english)
