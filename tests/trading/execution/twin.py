"""One order in plain Python, minute by minute: what the vectorised environment must equal."""

from math import log, sqrt


class PlainOrder:
    def __init__(self, minutes, start, side, step, impact, bar):
        """`minutes` is a list of (open, high, low, close, volume), and the order starts with `minutes[start]`.

        Its chart has bars of `bar` minutes.
        """
        self.minutes, self.now, self.side, self.step_minutes, self.impact = minutes, start, side, step, impact
        self.elapsed, self.left = 0, 1.0
        day = minutes[start - 1440 : start]
        self.volatility = sqrt(step * sum(log(bar[3] / bar[0]) ** 2 for bar in day) / 1440)
        self.usual_volume = sum(bar[4] for bar in day) / 1440
        self.mean_price = sum(map(average, minutes[start : start + 8 * step])) / (8 * step)
        self.bar, self.finished = bar, []
        self._extend(start - 8 * step)

    def observe(self):
        state, last = [], self.finished[-1][3]
        for *prices, volume in self.finished[-8 * self.step_minutes // self.bar :]:
            first, high, low, close, mean = (-self.side * log(price / last) / (2 * self.volatility) for price in prices)
            state += [first, max(high, low), min(high, low), close, mean]
            state.append(log(0.5 + min(volume / self.usual_volume, 100) / 2))
        state += [2 * self.left - 1, self.elapsed / 2 - 2]
        return [max(-6, min(6, value)) for value in state]

    def step(self, action):
        share, reward = self.left if self.elapsed == 7 else min(action / 4, self.left), 0.0
        traded = share / self.step_minutes
        for bar in self.minutes[self.now : self.now + self.step_minutes]:
            reward += -self.side * traded * (average(bar) / self.mean_price - 1) - self.impact * traded**2
        self.now, self.elapsed, self.left = self.now + self.step_minutes, self.elapsed + 1, self.left - share
        self._extend(self.now - self.step_minutes)
        return reward

    def _extend(self, since):
        self.finished += [self._merged(self.minutes[at : at + self.bar]) for at in range(since, self.now, self.bar)]

    @staticmethod
    def _merged(bars):
        high, low = max(bar[1] for bar in bars), min(bar[2] for bar in bars)
        mean, volume = sum(map(average, bars)) / len(bars), sum(bar[4] for bar in bars) / len(bars)
        return bars[0][0], high, low, bars[-1][3], mean, volume


def average(bar):
    return (bar[0] + 2 * bar[1] + 2 * bar[2] + bar[3]) / 6
