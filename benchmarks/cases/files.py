"""Reading and writing tables: the commonest jobs of `benchmarks.readers`, each in a process of its own."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.cases import Case, Code
from benchmarks.readers import JOBS, PEER, best_seconds, prepare


def _case(name: str) -> Callable[[Path, int], Case]:
    def make(folder: Path, scale: int) -> Case:
        job = JOBS[name]
        names = prepare(name, rows := job.most_rows * scale // 10, folder)
        peer = min(zip(best_seconds(job.peers, names), job.peers, strict=True))[1] if job.peers[1:] else job.peers[0]
        path = f"path = Path({str(names['path'])!r})"
        if not name.startswith("write"):
            return Case(
                f"{rows:,} rows", Code(f"import hojae\n{path}", job.ours), Code(f"{PEER}\n{path}", peer), "pandas"
            )
        load, out = (
            f"import pandas as pd\n{path}\nframe = pd.read_parquet(path)",
            f"out = out.with_suffix({job.suffix!r})",
        )
        ours = Code(f"from hojae.data.writers import write_table\n{load}", f"{out}\n{job.ours}")
        return Case(f"{rows:,} rows", ours, Code(load, f"{out}\n{peer}"), "pandas")

    make.__name__ = name
    return make


CASES = [
    *map(
        _case,
        ("bars_csv", "bars_parquet", "bars_xlsx", "bars_json", "headlines_csv", "headlines_csv_untidied", "write_csv"),
    )
]
