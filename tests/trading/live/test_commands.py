"""status, history, flatten and resume."""

import threading

import pandas as pd
import pytest

import hojae


def test_modes_keep_separate_state_and_none_is_guessed(desk, command):
    desk.script(1).start(mode="paper").script(-1).start(mode="live", real_money=True)
    assert "give --mode live --symbol BTCUSDT or --mode paper" in command("flatten", status=2)
    paper, live = (command(f"status --mode {mode} --json") for mode in ("paper", "live"))
    assert (paper["position"]["side"], paper["running"]) == ("long", False)
    assert (live["position"]["side"], live["running"]) == ("short", True)


def test_history_lists_and_writes_every_kind(desk, command):
    assert "nothing has been traded" in command("history", status=2)
    desk.script(0, 1, -1).start(step=False)
    for hours in (0, 1, 1):
        for kind in ("trades", "decisions", "fills", "events"):
            assert kind in command(f"history {kind} --json")
        desk.next_close(hours)
    assert "signal" in command("history")
    command("history decisions --out decisions.csv")
    assert pd.read_csv("decisions.csv").enter.tolist() == [0, 1, -1]
    shown = " ".join(command("status").split())
    assert "equity 9,980.60 " in shown
    assert "position short 0.199 at 49995, stop 51000, target 48500 " in shown


def test_flatten_needs_no_run_and_holds_until_resumed(desk, command):
    desk.script(1).start().stop()
    assert command("flatten --json")["position"] is None
    assert "Closed the long (flatten): -12.94" in command("history events")
    desk.start().next_close()
    assert (desk.position, desk.reasons()) == ((0, 0, 0), ["flatten"])
    command("resume")
    desk.next_close()
    assert desk.position[0] == 0.199


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_running_loop_wakes_at_each_close_and_ends_when_flattened(desk, monkeypatch):
    desk.script(1, -1).start(step=False, poll=700)
    sleep, later = desk.clock.sleep, desk.clock.true() + 4_000_000
    flatten = threading.Thread(target=hojae.flatten)
    monkeypatch.delenv("HOJAE_TESTNET_KEY")  # the loop has its keys, and the owner's shell need not

    def sleep_then_flatten(seconds):
        if desk.clock.true() < later:
            sleep(seconds)
        elif flatten.ident is None:
            flatten.start()
        elif not flatten.is_alive():
            pytest.fail("the loop has outlived the flatten")

    monkeypatch.setattr(desk.clock, "sleep", sleep_then_flatten)
    desk.loop.run()
    desk.stop()
    flatten.join()
    assert desk.reasons() == ["signal", "flatten"]
    assert hojae.trade_history().entry_time.dt.strftime("%T").tolist() == ["04:00:01", "05:00:01"]


def test_a_damaged_journal_keeps_no_other_loop_from_being_flattened(desk, command):
    paper = desk.script(1).start(mode="paper").loop.journal.path
    desk.start().stop()
    paper.write_bytes(b"damaged" * 1000)
    assert command("flatten --mode testnet --json")["position"] is None


def test_status_loads_no_heavy_library(desk, python):
    desk.script(1).start()
    code = "import sys, hojae; print(hojae.trade_status()['position']['side'], *{'numpy', 'ccxt'} & set(sys.modules))"
    assert python("-c", code).stdout == "long\n"
