"""From titles and bodies to token ids, the same way in training and in scoring."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from hojae.data.limits import SCORED_CHARACTERS
from hojae.data.text import one_line, tidy

Pair = tuple[str, str]  # a title and a body
TOP_SENTENCES = 5
TEXTS_AT_ONCE, WORTH_A_BAR = 4_096, 1_000
_MOST_UNKNOWN = 0.2  # of a text's characters
_UNKNOWN = ("[UNK]", "<unk>")
CHARACTERS_PER_TOKEN = 12  # more than any tokenizer manages, so longer text need not be tokenised to know it is long

# Korean often drops the space after a full stop, so 다. and 요. end a sentence anyway. 3.5% and "…다"고 do not.
_SENTENCE_END = re.compile(
    r"\n|(?<=[.?!。])(?<!\b[A-Z]\.)(?<!\d\.) |(?<=[다요죠까][.?!])(?=[가-힣A-Za-z\[])"
    r"""|(?<=[.?!]["”’']) (?!라고|고 |며 )"""
)


class Text(NamedTuple):
    """What a model is given. An empty text has no title."""

    title: str
    body: str
    encoding: Encoding
    shortened: bool = False  # it is only a part of what was asked about


class Reader:
    """Fits text to the limit at which `tokenizer` truncates."""

    def __init__(self, tokenizer: Tokenizer, reads_bodies: bool = True) -> None:
        self.tokenizer, self.reads_bodies = tokenizer, reads_bodies
        self.limit = limit_of(tokenizer)
        self._longest = self.limit * CHARACTERS_PER_TOKEN
        self._unknown = set(map(tokenizer.token_to_id, _UNKNOWN))

    def read(self, pairs: Sequence[Pair]) -> list[Text]:
        """As in CBITS, a text that does not fit becomes its title and the sentences most like that."""
        tidied = [self._tidy(title[:SCORED_CHARACTERS], body[:SCORED_CHARACTERS]) for title, body in pairs]
        may_fit = {place: pair for place, pair in enumerate(tidied) if sum(map(len, pair)) <= self._longest}
        whole = {place: text for place, text in self._encode(may_fit).items() if not text.encoding.overflowing}
        cut = self._encode({place: self._shorten(*pair) for place, pair in enumerate(tidied) if place not in whole})
        return [
            (whole.get(place) or cut[place])._replace(shortened=place in cut or self._skips_part_of(pair))
            for place, pair in enumerate(pairs)
        ]

    def misses(self, text: Text) -> bool:
        """Whether over a fifth of the text is outside the vocabulary."""
        if self._unknown.isdisjoint(text.encoding.ids):
            return False
        placed = self.tokenizer.encode(text.title, text.body or None)  # the fast encoding has no offsets
        sizes = [end - start for start, end in placed.offsets]
        lost = sum(size for size, number in zip(sizes, placed.ids, strict=True) if number in self._unknown)
        return lost > _MOST_UNKNOWN * sum(sizes)

    def _tidy(self, title: str, body: str) -> Pair:
        if not (title := tidy(title)):
            return tidy(body), ""
        return title, tidy(body) if self.reads_bodies else ""

    def _skips_part_of(self, pair: Pair) -> bool:
        return max(map(len, pair)) > SCORED_CHARACTERS or (not self.reads_bodies and all(map(str.strip, pair)))

    def _encode(self, pairs: dict[int, Pair]) -> dict[int, Text]:
        if not pairs:
            return {}
        lines = [(title.replace("\n", " "), body.replace("\n", " ")) for title, body in pairs.values()]
        encodings = self.tokenizer.encode_batch_fast([(title, body) if body else title for title, body in lines])
        return {place: Text(*pair, encoding) for place, pair, encoding in zip(pairs, lines, encodings, strict=True)}

    def _shorten(self, title: str, body: str) -> Pair:
        if body:
            title = title[: self._longest]
            return title, self._nearest(title, sentences(body), self.tokenizer.num_special_tokens_to_add(True))
        first, *rest = sentences(title)  # a text with no title has its first sentence for one
        first = first[: self._longest]
        return one_line(f"{first} {self._nearest(first, rest, self.tokenizer.num_special_tokens_to_add(False))}"), ""

    def _nearest(self, title: str, candidates: list[str], special_tokens: int) -> str:
        """The top sentences that fit, in their own order. Where not even the first does, its end is cut."""
        candidates = [sentence[: self._longest] for sentence in dict.fromkeys(candidates)]
        room = self.limit - special_tokens - self._length(title)
        kept: list[str] = []
        for sentence in most_like(title, candidates, TOP_SENTENCES):
            if room > 0 and ((length := self._length(sentence)) <= room or not kept):
                kept.append(sentence)
                room -= length
        return " ".join(sorted(kept, key=candidates.index))

    def _length(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False))


def limit_of(tokenizer: Tokenizer) -> int:
    """The number of tokens at which it cuts a text."""
    return (tokenizer.truncation or {})["max_length"]


def is_blank(pair: Pair) -> bool:
    return not any(tidy(text[:SCORED_CHARACTERS]) for text in pair)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in map(str.strip, _SENTENCE_END.split(text)) if sentence]


def most_like(title: str, candidates: list[str], count: int) -> list[str]:
    """The sentences that share most with the title, the nearest first."""
    wanted = _pairs_in(title)

    def likeness(sentence: str) -> float:
        own = _pairs_in(sentence)
        return len(own & wanted) / (len(own) + 20) ** 0.5  # a cosine that does not favour scraps

    return sorted(candidates, key=likeness, reverse=True)[:count]


def _pairs_in(text: str) -> set[tuple[str, str]]:
    """Neighbouring letters, which match Korean words whatever their particles."""
    text = text.lower()
    return set(zip(text, text[1:]))  # noqa: B905, RUF007
