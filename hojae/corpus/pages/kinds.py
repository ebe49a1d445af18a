"""The files whose text has to be extracted."""

from hojae.corpus.pages.page import Page
from hojae.data.errors import InputError

PAGE_KINDS = ("html", "pdf")


def read_page(kind: str, content: bytes, tz: str | None = None) -> Page:
    from hojae.corpus.pages.html import read_html
    from hojae.corpus.pages.pdf import read_pdf

    try:
        return read_html(content, tz) if kind == "html" else read_pdf(content)
    except InputError:
        raise
    except Exception as error:  # one page that trips a parser must not end a build, and every rerun of it
        raise InputError(f"its text cannot be extracted ({type(error).__name__}); save it as plain text") from None
