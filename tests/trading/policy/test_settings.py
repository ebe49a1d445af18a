import numpy as np
import pytest

from hojae import InputError
from hojae.trading.policy.settings import PRESETS, make_plan


def test_only_the_cbits_preset_lacks_a_stop():
    assert {name: policy.has_stop for name, policy in PRESETS.items()} == {
        "default": True,
        "cbits": False,
        "birp": True,
    }


def test_spot_pays_spots_fees_unless_told_otherwise():
    assert (make_plan(spot=True).costs.fee, make_plan(spot=True, fee=0.0005).costs.fee) == (0.001, 0.0005)


def test_equal_settings_are_the_same_however_their_numbers_were_typed():
    assert repr(make_plan(max_bars=3.0, leverage=np.int64(2))) == repr(make_plan(max_bars=3, leverage=2.0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "moon"}, "choose one of default, cbits, birp"),
        ({"stoploss": 0.1}, "a setting is 'stoploss'"),
        ({"stop": 2}, "stop is 2.0; it must be"),
        ({"stop": float("nan")}, "stop is nan"),
        ({"fee": None}, "fee is off; give a number"),
        ({"capital": "much"}, "capital is 'much'; give a number"),
        ({"max_bars": 1.5}, "give a whole number"),
        ({"spot": "no"}, "give true or false"),
        ({"spot": True, "leverage": 2}, "nothing is borrowed on spot"),
        ({"leverage": 100, "maintenance_margin": 0.01}, "liquidated as it opens"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_plan(**settings)
