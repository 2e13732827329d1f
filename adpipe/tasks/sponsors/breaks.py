"""Parts a break of back-to-back ads by advertiser."""

import math
from collections.abc import Iterator, Mapping

from rapidfuzz import fuzz

from adpipe.tasks.sponsors.addresses import endings
from adpipe.tasks.sponsors.candidates import Ad
from adpipe.tasks.sponsors.gazetteer import Gazetteer
from adpipe.tasks.sponsors.name_model import PAID, Candidate, Place, Speech, likeliest
from adpipe.tasks.sponsors.wording import WORDS, cue_before, letters_of, sound_of

FEWEST_TOKENS = 4  # in one ad
LEAD_IN = 7  # tokens, as in "this episode is brought to you by"
# The least logit of an advertiser in the whole break, and its least chance in its own part.
LEAST_LOGIT, LEAST_CHANCE = -3.0, 0.3
# Of a new name beside a known one: any words after "our sponsor" look somewhat like a name.
LEAST_NEW_CHANCE = 0.75
CLEAR_LOGIT = 2.0  # of a new name that is repeated, but not said to have paid


def cuts_in(
    speech: Speech, inside: range, gazetteer: Gazetteer, weights: Mapping[str, float]
) -> Iterator[int]:
    """A cut lies between two likely advertisers, of which neither is named beyond it."""

    def advertiser(part: range) -> tuple[Candidate | None, float]:
        best, chance = likeliest(Ad(speech, part).candidates(gazetteer), weights)
        likely = chance >= LEAST_CHANCE and len(part) >= FEWEST_TOKENS
        return best if best and likely and _is_clear(best, weights) else None, chance

    extents, start = _extents(speech, inside, gazetteer, weights), inside.start
    for at in range(1, len(extents)):
        cut = _seam(speech, extents[at - 1][1], extents[at][0])
        until = extents[at + 1][0] if at + 1 < len(extents) else inside.stop
        if _are_two(advertiser(range(start, cut)), advertiser(range(cut, until))):
            yield cut
            start = cut


def _are_two(*sides: tuple[Candidate | None, float]) -> bool:
    sounds = [sound_of(letters_of(one.name)) for one, _ in sides if one]
    new = [chance for one, chance in sides if one and "new" in one.cues]
    doubtful = len(new) == 1 and new[0] < LEAST_NEW_CHANCE
    return len(sounds) == 2 and not doubtful and fuzz.partial_ratio(*sounds) < 70


def _is_clear(one: Candidate, weights: Mapping[str, float]) -> bool:
    """A product's feature is repeated as a name is, and much sounds a little like some brand."""
    generic = any(cue.endswith(" generic") and share >= 0.5 for cue, share in one.cues.items())
    doubtful = one.cues.keys() & {"misheard", "known sounded"} or (generic and "new" in one.cues)
    strong = "known exact" in one.cues or one.logit(weights) > CLEAR_LOGIT + (len(one.places) == 1)
    return bool(one.cues.keys() & PAID) or (strong and not doubtful)


def _extents(
    speech: Speech, inside: range, gazetteer: Gazetteer, weights: Mapping[str, float]
) -> list[Place]:
    """From each advertiser's first name to its last. A likelier one hides those that it meets."""
    kept: list[Place] = []
    for one in sorted(Ad(speech, inside).candidates(gazetteer), key=lambda c: -c.logit(weights)):
        first, stop = inside.start + one.places[0][0], inside.start + one.places[-1][1]
        stressed = one.cues.keys() & PAID or len(one.places) > 1 or first < inside.start + 3
        apart = all(stop + 1 < before or after + 1 < first for before, after in kept)
        if stressed and apart and one.logit(weights) > LEAST_LOGIT:
            kept.append((first, stop))
    return sorted(kept)


def _seam(speech: Speech, after: int, before: int) -> int:
    """Where the next ad starts, between the last name of one and the first of the next."""
    tokens, lows = speech.tokens, speech.lows
    ends = [after + 1 + stop for _, _, stop in endings(tokens[after - 1 : before])]
    ends += [at + 1 for at in range(after, before) if lows[at] in WORDS["closing"]]
    expected = max(ends, default=(after + 2 * before) // 3)
    if cue := cue_before(lows, before):
        expected = {"sponsor": before - LEAD_IN, "thanks": before - 2}.get(cue, expected)

    def merit(at: int) -> float:
        opens = lows[at] in WORDS["opening"] and lows[at - 1] not in WORDS["opening"]
        marks = 3 * tokens[at].starts_sentence + opens + (lows[at - 1] in WORDS["closing"])
        return marks - math.log1p(abs(at - expected) / 3)

    return max(range(after, before + 1), key=merit)
