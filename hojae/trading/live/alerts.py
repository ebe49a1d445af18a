"""Telling the owner. Alerts wait in the journal until they are sent, so none delays an order or is lost to a kill."""

import logging
import os
from typing import Any

from hojae.data.errors import InputError
from hojae.data.terminal import say
from hojae.feeds.clock import MINUTE, Clock, stamp
from hojae.trading.live.journal import Journal

VARIABLE = "HOJAE_ALERTS"  # apprise URLs hold tokens, so they come from the environment as keys do
_PASSING = ("exchange", "reply", "bars", "news")  # troubles that are worth an alert only if they last
_PATIENCE = 2 * MINUTE
_AT_ONCE, _LONGEST_LINE = 15, 500  # lines in an alert, and characters in a line


class Alerts:
    def __init__(self, journal: Journal, clock: Clock, title: str) -> None:
        self._journal, self._clock, self._title = journal, clock, title
        self._next_try = 0
        self._services: list[Any] = []
        if urls := os.environ.get(VARIABLE, "").split():
            import apprise

            logging.getLogger("apprise").propagate = False  # it logs URLs
            for place, url in enumerate(urls, 1):
                if not (service := apprise.Apprise(url)):
                    raise InputError(f"URL {place} in {VARIABLE} is none that apprise knows, as tgram://TOKEN/CHAT is")
                service[0].overflow_mode = apprise.OverflowMode.SPLIT  # or a long alert is refused for good
                self._services.append(service)

    def tell(self, text: str, alert: bool = True) -> None:
        now = self._clock.now()
        self._journal.add_event(now, text, alert and bool(self._services))
        say(f"{stamp(now)}  {text}")

    def tell_of_closed_trades(self) -> None:
        book = self._journal.book
        for place in range(self._journal.get("told_trades", 0), len(book.trades) - bool(book.held)):
            trade = book.trades[place]
            self.tell(f"Closed the {trade.direction} ({trade.reason}): {trade.profit():+,.2f} after costs")
            self._journal.set("told_trades", place + 1)

    def track(self, troubles: dict[str, str]) -> None:
        """Take all present troubles by kind. Each is told once as it begins, and once as it ends."""
        before, now, after = self._journal.get("troubles", {}), self._clock.now(), {}
        for kind, text in troubles.items():
            known = before.get(kind, {"since": now, "told": False})
            due = kind not in _PASSING or now - known["since"] >= _PATIENCE
            if kind not in before or (due and not known["told"]):
                self.tell(f"Trouble: {text}", due)
            after[kind] = known | {"text": text, "told": known["told"] or due}
        for kind in before.keys() - troubles.keys():
            self.tell(f"Over: {before[kind]['text']}", before[kind]["told"])
        if after != before:
            self._journal.set("troubles", after)

    def send(self) -> None:
        if not self._services or self._clock.now() < self._next_try:
            return
        while events := self._journal.unsent()[:_AT_ONCE]:
            body = "\n".join(f"{stamp(time)}  {text[:_LONGEST_LINE]}" for _, time, text in events)
            if not self.send_now(body):
                say("The alert will be sent again in ten minutes")
                self._next_try = self._clock.now() + 10 * MINUTE
                return
            self._journal.mark_sent(events[-1][0])

    def send_now(self, text: str) -> bool:
        """Past the journal, which may be what has failed. One service is enough, so a dead one holds up no other."""
        delivered = False
        for place, service in enumerate(self._services, 1):
            if service.notify(title=self._title, body=text, body_format="text"):
                delivered = True
            else:
                say(f"URL {place} in {VARIABLE} did not take an alert")
        return delivered
