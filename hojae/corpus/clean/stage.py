"""The first stage: a parcel of raw documents becomes a chunk of clean ones, each kept or dropped for a reason."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.clean.contacts import mask_contacts
from hojae.corpus.clean.exclusion import overlaps
from hojae.corpus.clean.markup import strip_markup, strip_wikitext, unescape
from hojae.corpus.clean.notices import strip_notices
from hojae.corpus.clean.rules import tidied, where
from hojae.corpus.clean.survey import survey
from hojae.corpus.pages.kinds import PAGE_KINDS, read_page
from hojae.corpus.reasons import Reason
from hojae.data.errors import InputError
from hojae.data.limits import LARGEST_DOCUMENT

SAMPLE_LENGTH = 200  # characters that stay of a dropped document


class Cleaning(NamedTuple):
    """The settings that this stage depends on, so that a rerun with other weights need not repeat it."""

    until: datetime | None
    keep_undated: bool
    language: str
    tz: str | None


def clean_parcel(parcel: pa.Table, cleaning: Cleaning, excluded: Path | None) -> pa.Table:
    raw = _extracted(parcel.combine_chunks(), cleaning.tz)
    contents, kinds = raw["content"].chunk(0).cast(pa.large_string()), raw["kind"].chunk(0)
    texts = clean_texts(contents, kinds)
    chunk = survey(texts, raw["source"].chunk(0), cleaning.language)

    dropped = {Reason.UNREADABLE: pc.equal(kinds, "unreadable").to_numpy(zero_copy_only=False)}
    if cleaning.until:
        dropped[Reason.AFTER_UNTIL] = _is_late(raw, cleaning.until)
        dropped[Reason.UNDATED] = raw["known_at"].is_null().to_numpy() & (not cleaning.keep_undated)
    if excluded:
        dropped[Reason.EXCLUDED] = overlaps(texts, excluded)
    reasons = np.select(list(dropped.values()), list(dropped), chunk["reason"].to_numpy()).astype(np.int8)

    # A sample shows what there was before cleaning, if cleaning left nothing.
    is_empty = pa.array(reasons == Reason.EMPTY)
    texts = where(texts, is_empty, lambda _: mask_contacts(tidied(unescape(contents.filter(is_empty)))))
    is_sample = pa.array((reasons != Reason.KEPT) & (reasons != Reason.UNREADABLE))
    chunk |= {
        "text": where(texts, is_sample, lambda some: pc.utf8_slice_codeunits(some, 0, SAMPLE_LENGTH)),
        "reason": pa.array(reasons),
        "id": chunk["fingerprint"],  # which stays when repeated lines go
    }
    chunk |= {name: mask_contacts(raw[name].chunk(0)) for name in ("source", "origin")}  # a chat may be named by phone
    return pa.table(chunk | {name: raw[name] for name in ("is_file", "time", "known_at", "input")})


def clean_texts(texts: pa.Array, kinds: pa.Array) -> pa.Array:
    texts = where(tidied(texts), pc.equal(kinds, "wiki"), strip_wikitext)
    texts = where(texts, pc.not_equal(kinds, "unreadable"), strip_markup)
    return tidied(strip_notices(mask_contacts(texts)))


def _extracted(raw: pa.Table, tz: str | None) -> pa.Table:
    """With the text and the dates of each page in place of its bytes, and a complaint in place of too long a text."""
    has_pages = pc.any(pc.is_in(raw["kind"], pa.array(PAGE_KINDS))).as_py()
    if not has_pages and pc.max(pc.binary_length(raw["content"])).as_py() <= LARGEST_DOCUMENT:
        return raw
    rows = raw.to_pylist()
    for row in rows:
        try:
            if row["kind"] in PAGE_KINDS:
                page = read_page(row["kind"], row["content"], tz)
                row |= {"content": page.text.encode(errors="ignore"), "time": page.time, "known_at": page.known_at}
            if len(row["content"]) > LARGEST_DOCUMENT:
                raise InputError(f"it is one document of over {LARGEST_DOCUMENT // 2**20} MB; split it")
        except InputError as error:
            row |= {"content": f"{row['origin']}: {error}".encode(), "kind": "unreadable"}
    return pa.Table.from_pylist(rows, raw.schema)


def _is_late(raw: pa.Table, until: datetime) -> np.ndarray:
    """A bare date is known at the midnight that ends it, which may be `until` itself."""
    late = pc.or_kleene(pc.greater(raw["known_at"], until), pc.greater_equal(raw["time"], until))
    return late.fill_null(False).to_numpy()
