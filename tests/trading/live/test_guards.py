from decimal import Decimal

import pandas as pd
import pytest

import hojae
from benchmarks.loopback.server import Reply


@pytest.mark.parametrize(
    ("options", "quantity"),
    [({"max_leverage": 20}, 0.997), ({}, 0.396), ({"capital": 1000}, 0.04), ({"max_position": 2520}, 0.05)],
)
def test_caps_cut_an_entry(desk, options, quantity):
    desk.plan = desk.plan.changed(leverage=5)
    assert desk.script(1).start(**options).position[0] == quantity


def test_a_days_loss_halts_until_midnight_across_a_restart(desk):
    desk.script(1).start(max_daily_loss=0.01).move(49_400)
    assert desk.reasons() == ["halt"]
    desk.start().next_close(19)
    assert desk.outcome.startswith("no long entry, since today's loss is 1.3%")
    desk.next_close()
    assert desk.position[0] > 0


def test_a_drawdown_halts_until_it_is_lifted(desk):
    desk.script(1).start(max_drawdown=0.02).move(51_000)
    desk.move(49_800)
    desk.start().next_close(48)
    assert "2.3% below its peak" in hojae.trade_status()["halt"]
    assert desk.reasons() == ["halt"]
    assert hojae.resume_trading()["halt"] is None
    desk.start(max_drawdown=0.02).next_close()
    assert desk.reasons() == ["halt", "open"]


def test_a_withdrawal_is_no_loss(desk):
    desk.script(1).start().account.cash -= Decimal(4000)
    desk.after(60)
    assert hojae.trade_status()["halt"] is None


@pytest.mark.parametrize(("wait", "entries"), [(30, 1), (700, 0)])
def test_a_late_bar_is_waited_for_but_not_for_long(desk, wait, entries):
    desk.script(0, 1).start().bybit.bars_until = desk.clock.true() - 3_600_000
    desk.next_close()
    assert ("bars are stale" in desk.troubles, desk.sent, desk.loop.pause()) == (True, [], 5)
    desk.bybit.bars_until = None
    desk.after(wait)
    assert (len(desk.sent), desk.troubles) == (entries, "")


def test_a_position_is_closed_at_the_second_missed_decision(desk):
    desk.script(1).start().bybit.bars_until = desk.clock.true() - 3_600_000
    for reason in ("open", "stale"):
        desk.next_close()
        desk.after(700)
        assert desk.reasons() == [reason]


def test_a_feed_that_is_down_or_silent_stops_trading_but_a_quiet_hour_does_not(desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(type(desk.world.coinness), "__call__", lambda *_: Reply(b"", 503))
        desk.script(1, -1, 1, -1, uses_news=True).start(max_silence=3)
        assert ("coinness is down" in desk.troubles, desk.sent) == (True, [])
    desk.after(5)
    desk.next_close(2)
    assert (desk.outcome, desk.troubles) == ("hold", "")
    desk.next_close()
    assert ("feeds seem dead" in desk.troubles, len(desk.sent)) == (True, 1)


@pytest.mark.parametrize(("hours", "entries"), [(0.25, 0), (1e6, 1)])
def test_a_feed_with_nothing_to_list_is_dead_only_for_as_long_as_was_asked(desk, monkeypatch, hours, entries):
    monkeypatch.setattr(type(desk.world.coinness), "__call__", lambda *_: Reply([]))
    assert len(desk.script(1, uses_news=True).start(max_silence=hours).sent) == entries


def test_a_stale_model_does_not_trade(desk):
    desk.script(1, fitted_at=pd.Timestamp("2023-01-01", tz="UTC")).start()
    assert ("model is stale" in desk.troubles, desk.sent) == (True, [])


def test_a_failing_model_does_not_trade_and_the_position_stays_watched(desk):
    desk.script(1, -1, extend=lambda *_: 1 / 0).start().account.stop = Decimal(0)
    desk.next_close()
    assert "no forecast can be made: ZeroDivisionError" in desk.troubles
    assert desk.position == (0.199, 49_000, 51_500)


def test_a_drifting_clock_stops_trading_and_finishes_no_bar(desk):
    desk.clock.skew(7_200_000)
    desk.script(1).start()
    assert ("7200 s off" in desk.troubles, desk.sent, len(desk.study.bars)) == (True, [], 20)
