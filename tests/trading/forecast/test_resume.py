import pandas as pd
import pytest

from hojae import InputError
from hojae.trading.forecast.folder import load_study, save_study
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.saved import read_run

TEXT = ["known_at", "title", "body"]


@pytest.mark.parametrize(
    "options",
    [
        {"chart": "volatility seasonality returns finer indicators cbits birp"},
        {"model": "linear", "votes": "euclidean", "similar_news": True},
        pytest.param({"model": "ensemble"}, marks=pytest.mark.slow),
        pytest.param({"model": "fusion"}, marks=pytest.mark.slow),
    ],
)
def test_bar_by_bar_equals_one_long_run_across_a_refit(market, walked, tmp_path, options):
    bars, news = market(400, 0.5, 0)
    bars, news = bars.drop([1530, 1531, 1533]), news.drop([378, 379, 385])
    extra = pd.DataFrame({"known_at": news.known_at[::5], "funding": news.bullish[::5]})
    options = options | {"start": str(bars.time[1200]), "refit_days": 15}
    whole = walked(bars, news, extra, **options)

    save_study(walked(bars.loc[:1501], news, extra, **options), bars, tmp_path / "run")
    study = load_study(read_run(tmp_path / "run"), Plugin(), whole.text_models)
    first_fit = study.fitted_at
    for hour in range(1500, 1600, 3):
        study.extend(bars.loc[hour - 2 : hour + 2], news[TEXT], extra)  # with bars seen before, and news to come
    assert study.fitted_at > first_fit
    pd.testing.assert_frame_equal(study.features, whole.features, check_exact=True)
    pd.testing.assert_frame_equal(study.forecasts, whole.forecasts, check_exact=True)


def test_a_replay_forgets_what_followed(market, walked, tmp_path):
    bars, news = market(400, 0.5, 0)
    whole = walked(bars, news, model="linear", refit_days=10)
    save_study(whole, bars, tmp_path / "run")
    study = load_study(read_run(tmp_path / "run"), Plugin(), whole.text_models, until=bars.time[1000])
    assert study.bars.end.iloc[-1] == bars.time[1000] >= study.history.news.known_at.max()
    assert len(study.extend(bars, news[TEXT])) == 150
    pd.testing.assert_frame_equal(study.forecasts, whole.forecasts, check_exact=True)


def test_a_failed_step_leaves_the_study_as_it_was(market, walked):
    bars, _ = market(300, 0.0, 0)
    broken = []
    plugin = Plugin(features=lambda bars, news: 1 / 0 if broken else bars.volume)
    study = walked(bars[:1160], plugin=plugin, model="linear")
    broken.append(True)
    with pytest.raises(InputError, match="ZeroDivisionError"):
        study.extend(bars[1160:])
    broken.clear()
    study.extend(bars[1160:])
    pd.testing.assert_frame_equal(study.forecasts, walked(bars, plugin=plugin, model="linear").forecasts)


def test_bars_of_another_length_and_a_changed_model_file_are_refused(market, walked, tmp_path):
    bars, _ = market(300, 0.0, 0)
    study = walked(bars[:1160], model="linear")
    with pytest.raises(InputError, match="these bars are 4h long, but the run's are 1h"):
        study.extend(bars[1160::4])
    save_study(study, bars, tmp_path / "run")
    (tmp_path / "run/model.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match="missing or has changed"):
        load_study(read_run(tmp_path / "run"), Plugin(), None)
