"""Names in Chinese and Japanese, where no space shows what is a word."""

from collections.abc import Iterator, Mapping, Sequence

from adpipe.tasks.sponsors.name_model import Place
from adpipe.tasks.sponsors.wording import WORDS, Token

RAREST = 18  # the cost of an unknown character
LONGEST_WORD = LONGEST_NAME = 6  # characters; a name may have kana and letters besides


def script_of(token: Token) -> str:
    if not token.unspaced:
        return "latin" if token.low < "\u0370" else "other"
    if "ぁ" <= token.low <= "ヿ":
        return "hiragana" if token.low < "゠" else "katakana"
    return "han"


class Characters:
    """An ad's tokens, parted into their likeliest words. A name is seldom one of those words."""

    def __init__(self, tokens: Sequence[Token], costs: Mapping[str, int]) -> None:
        self._tokens, self._costs = tokens, costs
        self.scripts = [script_of(token) for token in tokens]
        self._language = "japanese" if "hiragana" in self.scripts else "chinese"
        self._word_at = _words_at(tokens, costs)

    def cuts_katakana(self, at: int) -> bool:
        if not 0 < at < len(self._tokens) or self._tokens[at].gap:
            return False
        return self.scripts[at - 1] == self.scripts[at] == "katakana"

    def may_name(self, first: int, stop: int, repeated: bool) -> bool:
        """What is said once must be whole words, with no particle but a Japanese one inside."""
        words = self._words(first, stop)
        said = [self._said(word) for word in words]
        if said[0] in WORDS["particle"] or said[-1] in WORDS["particle"] or "的" in said:
            return False
        whole = words[0][0] == first and words[-1][1] == stop
        short = self.scripts[first:stop].count("han") <= LONGEST_NAME
        phrase = self._language == "chinese" and any(word in WORDS["particle"] for word in said)
        phrase |= self.scripts[first] == "latin" != self.scripts[stop - 1]
        return repeated or (whole and short and not phrase)

    def cues(self, first: int, stop: int) -> Iterator[str]:
        scripts, words = set(self.scripts[first:stop]), self._words(first, stop)
        yield f"script {scripts.pop() if len(scripts) == 1 else 'mixed'}"
        yield "words of " + "-".join(str(min(b - a, 3)) for a, b in words[:5])
        yield f"starts with {self._tokens[first].low}"
        yield f"ends with {self._tokens[stop - 1].low}"
        if self._tokens[first].unspaced:
            costs = [self._cost(word) for word in words]
            yield f"first costs {costs[0]} {words[0][1] - first > 1}"
            yield f"last costs {costs[-1]} {stop - words[-1][0] > 1}"
            yield f"dearest costs {max(costs)}"
            yield f"cheapest costs {min(costs)}"
        if any(token.gap and token.unspaced for token in self._tokens[first + 1 : stop]):
            yield "holds a space"
        if any(token.low in WORDS["numeral"] for token in self._tokens[first:stop]):
            yield "has a numeral"

    def cues_beside(self, edge: int, at: int, side: str) -> Iterator[str]:
        """Of the token `at`, which touches a name's token `edge`."""
        word = self._word_at[at]
        if word == self._word_at[edge]:
            yield f"splits a word on the {side}"
        else:
            yield f"{self._said(word)} on the {side}"
            yield f"{side} costs {self._cost(word)} {word[1] - word[0] > 1}"
            yield f"{side} particle {self._said(word) in WORDS['particle']}"
            yield f"{self._language} {self.scripts[at]} {side} of {self.scripts[edge]}"

    def _words(self, first: int, stop: int) -> list[Place]:
        return sorted(set(self._word_at[first:stop]))

    def _said(self, word: Place) -> str:
        return "".join(token.low for token in self._tokens[slice(*word)])

    def _cost(self, word: Place) -> int:
        """Too few words are dearer than 16 to tell apart."""
        return min(self._costs.get(self._said(word), RAREST), 16)


def _words_at(tokens: Sequence[Token], costs: Mapping[str, int]) -> list[Place]:
    """Each token's word, in the parting that costs least. A spaced token is a word."""
    best = [(0, 0)]  # for each stop: the least cost, and where the last word then starts
    for stop in range(1, len(tokens) + 1):
        word = tokens[stop - 1].low
        ways = [(best[-1][0] + costs.get(word, RAREST), stop - 1)]
        for first in reversed(range(max(stop - LONGEST_WORD, 0), stop - 1)):
            if not tokens[first].unspaced or tokens[first + 1].after_pause:
                break
            if (word := tokens[first].low + word) in costs:
                ways.append((best[first][0] + costs[word], first))
        best.append(min(ways))
    words: list[Place] = []
    while stop := len(tokens) - len(words):
        first = best[stop][1]
        words += [(first, stop)] * (stop - first)
    return words[::-1]
