import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import hojae
from benchmarks.loopback.bybit import BAN, NETWORK_FAULTS

LONG, SHORT, FLAT = (0.199, 49_000, 51_500), (-0.199, 51_000, 48_500), (0, 0, 0)


def test_an_entry_carries_its_levels_and_a_flip_leaves_none_behind(desk):
    desk.script(1, 1, -1, 0).start()
    assert desk.position == LONG
    assert (desk.bybit.orders[0]["stopLoss"], desk.bybit.orders[0]["takeProfit"]) == ("49000", "51500")
    assert desk.bybit.leverage == "2"
    for position in (LONG, SHORT, FLAT):
        desk.next_close()
        assert desk.position == position
    assert desk.sent == [("Buy", "0.199"), ("Sell", "0.199"), ("Sell", "0.199"), ("Buy", "0.199")]
    assert hojae.trade_status()["equity"] == pytest.approx(float(desk.account.cash), abs=1e-9)


def test_levels_come_from_a_fresh_price(desk):
    desk.account.move(Decimal(48_000))
    assert desk.script(1).start().position == (0.208, 47_040, 49_440)


def test_an_order_is_on_disk_before_it_is_sent(desk):
    desk.script(1).start(step=False)
    seen = []

    def look(request):
        if request.path == "/v5/order/create":
            with closing(sqlite3.connect(desk.loop.journal.path)) as database:
                seen.extend(database.execute("SELECT id, state FROM orders"))

    desk.bybit.fault = look
    desk.loop.step()
    assert seen == [(desk.bybit.orders[0]["orderLinkId"], "pending")]


@pytest.mark.parametrize("fault", [*NETWORK_FAULTS, "delayed", "unlisted", "long unlisted"])
def test_whatever_befalls_an_order_it_happens_once(desk, fault):
    desk.script(1, 0).start(step=False)
    for position, outcome in ((LONG, "long 0.199 at 50005, stop 49000, target 51500"), (FLAT, "flat")):
        desk.fail("order/create", fault)
        desk.next_close(hours=len(desk.sent))
        for _ in range(4):
            desk.after(5)
        assert (desk.position, desk.outcome, desk.troubles) == (position, outcome, "")
    assert desk.bybit.met[fault] == 2
    assert desk.sent == [("Buy", "0.199"), ("Sell", "0.199")]


def test_nothing_is_sent_while_an_outcome_is_unknown(desk):
    desk.script(1, -1).start(step=False)
    desk.bybit.fault = lambda request: "504" if "/order/" in request.path and "limit" not in request.values else None
    desk.loop.step()
    desk.start().next_close()
    assert desk.sent == [("Buy", "0.199")]
    assert hojae.trade_status()["unknown_orders"] == ["hj-BTCUSDT-2406010400-open"]
    desk.fail("")
    desk.after(5)
    assert desk.position == SHORT


def test_a_partial_entry_is_not_chased_and_a_partial_exit_is(desk):
    desk.fail("order/create", "partial", "partial", "unfilled")
    desk.script(1, 0).start().after(60)
    assert desk.position == (0.099, 49_000, 51_500)
    desk.next_close()
    assert desk.position == FLAT
    assert [quantity for _, quantity in desk.sent] == ["0.199", "0.099", "0.05", "0.05"]


def test_a_missing_stop_is_set_again(desk):
    desk.fail("order/create", "stop lost")
    assert desk.script(1).start().position == LONG
    desk.account.stop = Decimal(0)
    desk.after(60)
    assert desk.position == LONG


def test_a_position_that_cannot_have_its_stop_is_closed(desk):
    desk.script(1).start().account.stop = Decimal(0)
    desk.move(48_900)
    assert (desk.position, desk.reasons()) == (FLAT, ["stop"])


def test_a_trailing_stop_follows_the_close_across_a_restart(desk):
    desk.plan = desk.plan.changed(trailing_stop=0.02)
    for place in (20, 21):
        desk.account.candles[place] = [50_000.0 + 500 * (place - 20), 50_500.0, 50_000.0, 50_500.0, 1.0]
    desk.script(1).start().next_close()
    desk.account.stop = Decimal(0)
    assert desk.start().position == (0.199, 49_490, 51_500)


def test_a_close_by_hand_is_booked_and_not_undone(desk):
    desk.script(1).start().account.fill(-desk.account.size)
    desk.after(60)
    assert (desk.position, desk.reasons(), desk.troubles) == (FLAT, ["by hand"], "")


def test_a_position_and_orders_that_are_not_the_loops_are_left_and_reported(desk):
    desk.account.fill(Decimal("-0.5"))
    desk.bybit.resting = [{"side": "Buy", "qty": "1", "orderId": "theirs", "stopOrderType": ""}]
    desk.script(1).start()
    assert "holds -0.5 BTCUSDT" in desk.troubles
    assert "Buy 1 (theirs)" in desk.troubles
    desk.stop()
    assert "holds -0.5" in hojae.flatten()["troubles"][0]
    assert (desk.position, desk.sent, len(desk.bybit.resting)) == ((-0.5, 0, 0), [], 1)


def test_only_the_loops_share_of_a_position_is_closed(desk):
    desk.script(1, -1).start().account.fill(Decimal("0.011"))
    desk.next_close()
    assert desk.position[0] == 0.011
    assert desk.outcome.startswith("no short entry, since the account holds 0.011")


def test_fills_are_found_over_pages_and_weeks(desk):
    desk.bybit.page = 1
    desk.account.rates = {int(time): 0.0001 for time in desk.account.opens[24::8]}
    desk.account.candles[20 + 9 * 24][2] = 48_000.0
    desk.script(1, 0).start().stop()
    desk.clock.sleep(10 * 86_400)
    assert desk.start().reasons() == ["stop"]
    assert hojae.trade_history("fills").id.tolist() == [row["execId"] for row in desk.account.ledger]
    assert hojae.trade_history().funding[0] == pytest.approx(27 * 0.199 * 50_000 * 0.0001)


def test_too_little_capital_is_explained_and_never_rounded_up(desk):
    desk.script(1).start(capital=40)
    assert "the smallest order is worth 50, which takes an equity of 50" in desk.outcome
    assert desk.sent == []


@pytest.mark.parametrize("skew", [2000, -10_000])
def test_a_clock_that_is_set_during_a_step_is_measured_again(desk, skew):
    desk.script(1).start(step=False)
    desk.bybit.fault = lambda request: desk.clock.skew(skew) if "tickers" in request.path else None
    desk.loop.step()
    assert (desk.bybit.met["answered 10002"], desk.position) == (1, LONG)


def test_a_ban_is_sat_out_in_silence(desk):
    desk.script(0).start().fail("", BAN)
    desk.after(60)
    desk.bybit.asked.clear()
    desk.after(500)
    assert "too many requests or for its region" in desk.troubles
    assert not desk.bybit.asked
    desk.after(105)
    assert not desk.troubles


def test_a_reply_of_another_shape_is_a_trouble_and_no_crash(desk, monkeypatch):
    desk.script(1).start()
    monkeypatch.setattr(desk.bybit, "_position_list", lambda query: {"list": [{}]})
    desk.after(60)
    assert "perhaps on a reply that has changed" in desk.troubles
