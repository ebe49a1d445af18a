"""Why a document was dropped. The report uses these names."""

from enum import IntEnum


class Reason(IntEnum):
    KEPT = 0
    UNREADABLE = 1
    AFTER_UNTIL = 2
    UNDATED = 3
    EMPTY = 4
    EXCLUDED = 5
    GARBLED = 6
    SYMBOLS = 7
    TOO_SHORT = 8
    NOT_KOREAN = 9
    REPETITIVE = 10
    DUPLICATE = 11
    NEAR_DUPLICATE = 12
    MIX = 13
