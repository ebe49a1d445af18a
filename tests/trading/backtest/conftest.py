import pytest

from benchmarks.worlds import planted, save_run


@pytest.fixture
def saved(tmp_path):
    """A run of a simulated market whose forecasts have this correlation with the next return."""

    def save(correlation, bars=600, seed=0, name="run", change=lambda world: world, **facts):
        return save_run(tmp_path / name, change(planted(bars, correlation, seed)), **facts)

    return save
