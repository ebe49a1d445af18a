import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import hojae
from benchmarks.loopback.bybit import BAN, LAG, NETWORK_FAULTS, ApiError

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


@pytest.mark.parametrize("fault", [*NETWORK_FAULTS, "delayed", "unlisted", "long unlisted", "under way", LAG])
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


@pytest.mark.parametrize(("price", "reason"), [(48_900, "stop"), (51_600, "target")])
def test_a_position_that_is_past_a_missing_level_is_closed(desk, price, reason):
    desk.script(1).start().account.stop = desk.account.target = Decimal(0)
    desk.move(price)
    assert (desk.position, desk.reasons()) == (FLAT, [reason])


def test_a_position_is_closed_if_no_stop_can_be_set(desk):
    desk.script(1).start().account.stop = Decimal(0)
    desk.fail("trading-stop", *["10000"] * 99)
    desk.after(60)
    assert (desk.position, desk.reasons()) == (FLAT, ["stop"])


def test_a_missing_stop_is_set_while_fills_cannot_be_read(desk):
    desk.script(1).start().account.stop = Decimal(0)
    desk.fail("execution/list", *["502"] * 99)
    desk.after(60)
    assert (desk.position, "502" in desk.troubles) == (LONG, True)


def test_a_stop_that_is_listed_late_is_not_valued_at_a_later_price(desk, monkeypatch):
    desk.script(1).start().account.move(Decimal(49_000))
    with monkeypatch.context() as patch:
        patch.setattr(desk.bybit, "execution_list", lambda query: {"list": []})
        desk.move(45_000)
    desk.after(60)
    assert (desk.reasons(), hojae.trade_status()["halt"], desk.troubles) == (["stop"], None, "")


def test_a_fill_that_is_listed_hours_late_is_booked(desk, monkeypatch):
    desk.account.rates = {int(desk.account.opens[21]): 0.0001}
    desk.script(1).start()
    with monkeypatch.context() as patch:
        patch.setattr(desk.bybit, "execution_list", lambda query: {"list": []})
        desk.next_close(5)
    desk.next_close(2)
    assert hojae.trade_history().funding.tolist() == [0.995]


def test_an_answer_that_ccxt_does_not_know_reaches_the_owner(desk, monkeypatch):
    def refuse(body):
        raise ApiError(110123, "You must agree to the Trading Terms")

    monkeypatch.setattr(desk.bybit, "order_create", refuse)
    assert "must agree to the Trading Terms" in desk.script(1).start().troubles


def test_a_leverage_that_cannot_be_set_leaves_no_order_in_doubt(desk):
    desk.fail("set-leverage", *["502"] * 4)
    began = desk.script(1).start().clock.true()
    assert desk.loop.journal.state("hj-BTCUSDT-2406010400-open") is None
    desk.after(5)
    assert (desk.position, desk.clock.true() - began) == (LONG, 5000)


@pytest.fixture
def trailing(desk):
    """Long, with a stop that the next close moves from 49,000 to 49,490."""
    desk.plan = desk.plan.changed(trailing_stop=0.02)
    for place in (20, 21):
        desk.account.candles[place] = [50_000.0 + 500 * (place - 20), 50_500.0, 50_000.0, 50_500.0, 1.0]
    return desk.script(1).start()


def test_a_trailing_stop_follows_the_close_across_a_restart(trailing):
    trailing.next_close()
    trailing.account.stop = Decimal(0)
    assert trailing.start().position == (0.199, 49_490, 51_500)


def test_a_new_stop_that_is_listed_a_moment_late_closes_nothing(trailing):
    trailing.fail("trading-stop", LAG)
    trailing.next_close()
    assert (trailing.position, trailing.outcome, trailing.troubles) == ((0.199, 49_490, 51_500), "hold", "")


def test_a_stop_that_cannot_be_moved_is_told_and_moved_later(trailing):
    trailing.fail("trading-stop", *["10000"] * 16)
    trailing.next_close()
    assert (trailing.position, "has not taken the position's stop 49490" in trailing.troubles) == (LONG, True)
    trailing.after(60)
    assert (trailing.position, trailing.troubles) == ((0.199, 49_490, 51_500), "")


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
    desk.after(60)
    desk.next_close()
    assert desk.clock.true() % 3_600_000 == 1000  # a difference that is known delays no exit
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
    monkeypatch.setattr(desk.bybit, "position_list", lambda query: {"list": [{}]})
    desk.after(60)
    assert "perhaps on a reply that has changed" in desk.troubles
