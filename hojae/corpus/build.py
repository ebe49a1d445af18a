"""`hojae corpus build`: read, clean, de-duplicate, mix, write."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hojae.corpus import summary
from hojae.corpus.chunks import Chunks
from hojae.corpus.clean.exclusion import index_items
from hojae.corpus.clean.stage import Cleaning, clean_parcel
from hojae.corpus.dedupe.copies import deduplicate
from hojae.corpus.ledger import Ledger
from hojae.corpus.mix import mix
from hojae.corpus.output import hold_out, write_copies, write_shards
from hojae.corpus.read.excluded import read_items
from hojae.corpus.read.parcels import read_parcels
from hojae.corpus.read.pieces import check_exists
from hojae.corpus.settings import CorpusSettings
from hojae.corpus.work import Work, working_beside
from hojae.data.errors import InputError, check_range
from hojae.data.formats import Source, as_list
from hojae.data.storage import PathLike, as_path, check_replaceable, new_folder, write_json, write_manifest
from hojae.data.times import parse_moment, parse_zone


def build_corpus(
    inputs: Source | Sequence[Source],
    out: PathLike,
    *,
    exclude: Source | Sequence[Source] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write the inputs' clean, distinct documents to `out` as Parquet shards, and return the report.

    Text that overlaps an `exclude` file is left out. `options` are the fields of `CorpusSettings`: until, weights and
    so on. The result is the same on any number of `workers`, or on the Dask cluster at `scheduler`.
    """
    settings, inputs, exclude, out = CorpusSettings(**options), as_list(inputs), as_list(exclude), as_path(out)
    check_range("workers", workers, 1)
    for source in (*inputs, *exclude):
        check_exists(source)
    check_replaceable(out, "corpus")

    with working_beside(out, workers, scheduler) as work:
        ledger = _clean(inputs, exclude, settings, work)
        repeated_lines = deduplicate(ledger, settings, work)
        _check_some_text(ledger)
        shares = mix(ledger, settings.weights, inputs) if settings.weights else None
        held_out, kept, provenance = hold_out(ledger), ledger.kept, summary.provenance_of(ledger)
        report = {
            "documents": int(kept.sum()),
            "held_out": int(held_out.sum()),
            "characters": int(ledger.characters[kept].sum()),
            "crypto_share": float(ledger.chunks.column("crypto")[kept].mean()),
            "last_date": provenance.trained_until,
            "dropped": summary.dropped(ledger),
            "mix": shares,
            "skipped_files": summary.skipped_files(ledger),
            "repeated_lines": repeated_lines,
            "sources": summary.sources(ledger),
            "samples": summary.samples(ledger),
        }
        shards = write_shards(ledger, held_out, work)
        with new_folder(out, "corpus") as folder:
            write_copies(folder / "duplicates.jsonl", ledger)
            write_json(folder / "report.json", report)
            (folder / "README.md").write_text(summary.data_card(report, provenance, asdict(settings)), "utf-8")
            for name, path in shards.items():
                path.rename(folder / name)
            write_manifest(folder, "corpus", provenance=asdict(provenance), settings=asdict(settings))
    return report


def _clean(inputs: list[Source], exclude: list[Source], settings: CorpusSettings, work: Work) -> Ledger:
    parse_zone(settings.tz)
    until = None if settings.until is None else parse_moment("until", settings.until).to_pydatetime()
    cleaning = Cleaning(until, settings.keep_undated, settings.language, settings.tz)
    excluded = work.map("Indexing", index_items, [(read_items(exclude),)])[0] if exclude else None
    parcels = read_parcels(inputs, settings.tz, until)
    if not (paths := work.map("Cleaning", clean_parcel, ((parcel, cleaning, excluded) for parcel in parcels))):
        raise InputError("the inputs hold no text to keep; give some that do")
    return Ledger(Chunks.of(paths))


def _check_some_text(ledger: Ledger) -> None:
    if not ledger.kept.any():
        dropped = {reason: count for reason, count in summary.dropped(ledger).items() if count}
        remedies = {"undated": "; --keep-undated keeps text without a date", "not_korean": "; see --language"}
        counts = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
        bad_rows = [sample["text"] for sample in summary.samples(ledger).get("unreadable", [])]
        problems = summary.skipped_files(ledger) or bad_rows
        why = "".join(f"; {problem}" for problem in problems[:1])
        raise InputError(
            f"the inputs hold no text to keep ({counts}){why}{''.join(remedies.get(r, '') for r in dropped)}"
        )
