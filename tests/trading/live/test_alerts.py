import html
import re
import sqlite3

import pytest

import hojae
from benchmarks.loopback.server import Reply, serve


@pytest.fixture
def inbox(desk, monkeypatch):
    """What apprise has delivered. While the list ends in None, the service is down."""
    messages = []

    def receive(request):
        if messages[-1:] == [None]:
            return Reply(b"", 400)
        messages.append(request.values["message"])
        return Reply({})

    with serve(receive) as url:
        monkeypatch.setenv("HOJAE_ALERTS", url.replace("http", "json"))
        yield messages


def test_alerts_tell_of_trades_lasting_troubles_and_each_day(desk, inbox):
    desk.script(1).start()
    assert "long 0.199 at 50005" in inbox.pop()
    desk.bybit.fault = lambda request: "502"
    desk.after(60)
    assert not inbox
    for _ in range(3):
        desk.after(120)
    assert "Trouble: " in inbox.pop()
    desk.fail("")
    desk.next_close()
    assert "Over: " in inbox.pop()
    desk.next_close(19)
    assert "Running: equity 9,993.53, long 0.199" in inbox.pop()
    assert not inbox


def test_an_alert_outlasts_an_outage_and_a_restart(desk, inbox):
    inbox.append(None)
    desk.script(1).start()
    inbox.clear()
    desk.start()
    assert "long 0.199" in inbox[0]


def test_a_policy_that_has_changed_since_the_last_start_is_told(desk, inbox):
    desk.script(0).start().plan = desk.plan.changed(min_edge=1)
    desk.start().next_close()
    assert "min_edge was None and is 1.0" in inbox[-1]
    assert "the record shows no edge: flat" in hojae.trade_history("events").event.iloc[-1]


def test_a_crash_is_told_though_the_journal_is_what_failed(desk, inbox, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(desk.script(1).start(step=False).loop.journal, "intend", full)
    with pytest.raises(sqlite3.OperationalError):
        desk.loop.run()
    assert ("disk is full" in inbox[-1], desk.sent) == (True, [])


def test_a_telegram_url_is_taken_and_a_wrong_one_is_refused_unquoted(desk, monkeypatch):
    monkeypatch.setenv("HOJAE_ALERTS", "tgram://123456789:made_up/42 telegarm://hidden")
    with pytest.raises(hojae.InputError, match=r"^URL 2 in HOJAE_ALERTS") as refusal:
        desk.script(0).start(step=False)
    assert "hidden" not in str(refusal.value)


@pytest.fixture
def telegram(monkeypatch):
    """The texts that a bot has sent to chat 42. Like Telegram, it refuses a long one, and most of HTML."""
    texts = []

    def receive(request):
        bare = re.sub("</?b>", "", request.values["text"])
        is_sound = not re.search(r"[<>]|&(?!(lt|gt|amp|quot|#\w+);)", bare) and len(html.unescape(bare)) <= 4096
        if not is_sound or (request.path, request.values["chat_id"]) != ("/bot123456789:made_up/sendMessage", 42):
            return Reply({"ok": False, "description": "Bad Request"}, 400)
        texts.append(html.unescape(bare))
        return Reply({"ok": True})

    with serve(receive) as url:
        monkeypatch.setattr("apprise.plugins.telegram.NotifyTelegram.notify_url", f"{url}/bot")
        monkeypatch.setenv("HOJAE_ALERTS", "tgram://123456789:made_up/42")
        yield texts


def test_telegram_gets_text_as_it_is_however_long(desk, telegram):
    desk.script(1).start()
    assert "hojae testnet BTCUSDT" in telegram[0]
    assert "long 0.199 at 50005" in telegram.pop()
    for number in range(15):
        desk.loop.alerts.tell(f"<html>점검 & {number}</html> " + "x" * 400)
    desk.after(60)
    assert re.findall(r"<html>점검 & (\d+)</html>", "".join(telegram)) == list(map(str, range(15)))


def test_a_dead_service_neither_holds_up_nor_repeats_the_others_alerts(desk, telegram, monkeypatch):
    monkeypatch.setenv("HOJAE_ALERTS", "tgram://123456789:revoked/42 tgram://123456789:made_up/42")
    desk.script(1).start().next_close()
    assert len(telegram) == 1
