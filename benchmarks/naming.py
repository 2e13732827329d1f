"""How well an ad's brand, code and address are named from its words, on the true spans.

    python -m benchmarks.naming DATA [--dev] [--fit]

DATA holds sponsors/. On `train`, each brand is named by weights that were fitted without it. So
is each ad among the package's model-written passages, whose truth is in written_offers.tsv, by the
CRC-32 of its text. `--fit` writes the weights that ship, from `train` and those passages.
"""

import argparse
import csv
import json
import random
import re
import tarfile
import time
import zlib
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from adpipe.encoders.text import MODEL
from adpipe.media.captions import read_captions
from adpipe.recipes.sponsors.written import passages_by_language
from adpipe.runtimes.weights import pretrained
from adpipe.tasks.sponsors.brands import LIKELY_SAID, Brands
from adpipe.tasks.sponsors.candidates import Ad
from adpipe.tasks.sponsors.characters import LONGEST_WORD, RAREST
from adpipe.tasks.sponsors.gazetteer import Gazetteer, shipped_advertisers
from adpipe.tasks.sponsors.name_model import (
    MODEL_FILE,
    Lexicon,
    NamingModel,
    Speech,
    likeliest,
    units_of,
)
from adpipe.tasks.sponsors.wording import tokenise

OFFERS_FILE = Path(__file__).with_name("written_offers.tsv")
FOLDS = 5
PENALTY = 2.0
WRITTEN_SHARE = 0.6  # of a real read's weight
BANDS = (3, 10, 40, 200)  # videos that say a word outside their promotions
PUNCTUATION = ",.!?:;，。！？、：।¿¡"
GENERIC_FROM = 4  # advertisers
ARTICLES = {"the", "a", "an", "my", "your", "their", "our", "his"}
UNSPACED = re.compile("[\u3041-\u30fa\u30fc\u3400-\u9fff]+")
WORD = re.compile(r"[^\s，。！？、]+[，。！？、]*")


class Read(NamedTuple):
    source: str  # "captions", or a language
    words: list[str]
    span: slice
    brand: str
    code: str
    url: str
    group: str  # what a fold holds whole: the brand that the words were made for


def plain(text):
    return "".join(filter(str.isalnum, (text or "").casefold()))


def captioned(data, part):
    """The paid reads, and each video's words outside its promotions."""
    with (data / f"sponsors/promotions-{part}.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["start"]]
    reads, talk = [], []
    with tarfile.open(data / "sponsors/captions.tar.xz") as archive:
        for member in archive:
            path = Path(member.name)
            if member.isfile() and part in path.parts:
                said = read_captions(archive.extractfile(member).read(), path.name)
                words, middles_s = list(said.words), np.add(said.start_s, said.end_s) / 2
                outside = np.ones(len(words), bool)
                for row in (row for row in rows if row["video"] == path.name.partition(".")[0]):
                    edges_s = [float(row["start"]), float(row["end"])]
                    span = slice(*np.searchsorted(middles_s, edges_s).tolist())
                    outside[span] = False
                    if row["category"] == "sponsor":
                        truth = row["brand"], row["code"], row["url"]
                        reads.append(Read("captions", words, span, *truth, row["brand"]))
                talk.append([word for word, kept in zip(words, outside, strict=True) if kept])
    return reads, talk


def written():
    """Each ad is set among other talk in its language, as written and as captions might have it."""
    with OFFERS_FILE.open(encoding="utf-8") as file:
        offers = {row[0]: row[1:] for row in csv.reader(file, delimiter="\t")}
    reads, talk, english, rng = [], {}, [], random.Random(0)
    for language, passages in sorted(passages_by_language().items()):
        others = [WORD.findall(text) for kind, text in passages if kind == "talk"]
        talk[language] = [word for passage in others for word in passage]
        for _, text in passages:
            if not (offer := offers.get(f"{zlib.crc32(text.encode()):08x}")):
                continue
            lead = [word for one in rng.sample(others, min(8, len(others))) for word in one]
            words, span, brand = lead + WORD.findall(text), slice(len(lead), None), offer[0]
            bare = [word.lower().strip(PUNCTUATION) for word in words]
            read = Read(language, words, span, *offer, brand)
            reads += [read, read._replace(source=f"{language}, bare", words=bare)]
            if language == "en":
                english.append(brand)
            elif UNSPACED.search(brand) and rng.random() < 0.5:
                name, source = rng.choice(english), f"{language}, Latin name"
                words = lead + WORD.findall(text.replace(brand, name))
                reads.append(read._replace(source=source, words=words, brand=name))
    return reads, talk


def lexicon_of(talk, reads, written_talk):
    videos, said, as_noun = Counter(), Counter(), Counter()
    for words in talk:
        lows = [token.low for token in tokenise(words)]
        videos.update(set(lows))
        said.update(lows)
        as_noun.update(word for before, word in pairwise(lows) if before in ARTICLES)
    bands = {word: int(np.searchsorted(BANDS, n, "right")) for word, n in videos.items()}
    bands = {word: band for word, band in bands.items() if band and word.isalpha()}
    seldom = {word for word in bands if said[word] >= 12 and as_noun[word] < 0.03 * said[word]}
    users = defaultdict(set)
    texts = [(read.group, read.words[read.span]) for read in reads]
    for words in written_talk.values():
        texts += [(at, words[at : at + 50]) for at in range(0, len(words), 50)]
    for user, words in texts:
        for unit in units_of(tokenise(words)):
            users[unit].add(user)
    generic = {unit for unit in users if len(users[unit]) >= GENERIC_FROM and unit.isalpha()}
    return Lexicon(bands, frozenset(seldom), frozenset(generic), word_costs())


def word_costs():
    """From the vocabulary of the text encoder, which has each piece's log frequency."""
    pieces = json.loads((pretrained(MODEL) / "tokenizer.json").read_text("utf-8"))["model"]["vocab"]
    return {
        piece: round(-score)
        for piece, score in pieces
        if UNSPACED.fullmatch(piece) and len(piece) <= LONGEST_WORD and round(-score) < RAREST
    }


class Without:
    """The gazetteer as it would be if it lacked `brand`, or only that brand's aliases."""

    def __init__(self, whole, brand, keep_name=False):
        self._whole, self._absent, self._keep_name = whole, whole.get(brand), keep_name

    def matches(self, tokens):
        yield from (m for m in self._whole.matches(tokens) if m.advertiser is not self._absent)
        if self._keep_name and self._absent:
            yield from Gazetteer([self._absent._replace(aliases=())]).matches(tokens)

    def likest(self, letters):
        near = self._whole.likest(letters)
        return near if near and (self._keep_name or near[0] is not self._absent) else None


def cases(reads, lexicon):
    """For each state of the gazetteer, the reads with their candidates."""
    whole, found = Gazetteer(shipped_advertisers()), defaultdict(list)
    for read in reads:
        speech = Speech(read.words, lexicon)
        ad = Ad(speech, speech.within(read.span))
        states = {"whole": whole}
        if read.source == "captions":
            states["without its aliases"] = Without(whole, read.brand, keep_name=True)
            states |= {"without the brand": Without(whole, read.brand)}
        for state, gazetteer in states.items():
            found[state].append((read, ad.candidates(gazetteer)))
    return found


def fit(examples):
    """A softmax over each read's candidates and "no name". Frequent brands count for less.

    Returns the weights from all reads, and then those that leave out each fold.
    """
    users = defaultdict(set)
    rows, right, owner = [], [], []
    for at, (read, found) in enumerate(examples):
        for cue in {cue for one in found for cue in one.cues}:
            users[cue].add(read.group)
        hits = [plain(one.name) == plain(read.brand) for one in found]
        rows += [one.cues for one in found] + [{}]
        right += [*hits, not any(hits)]
        owner += [at] * (len(found) + 1)
    columns = {cue: at for at, cue in enumerate(sorted(c for c in users if len(users[c]) >= 8))}
    cells = [
        (r, columns[c], v) for r, row in enumerate(rows) for c, v in row.items() if c in columns
    ]
    row, column, value = zip(*cells, strict=True)
    cues = sparse.csr_array((value, (row, column)), shape=(len(rows), len(columns)))
    right, owner = np.array(right), np.array(owner)
    brands = Counter(read.group for read, _ in examples)
    shares = np.array([brands[read.group] ** -0.5 for read, _ in examples])
    shares *= [1 if read.source == "captions" else WRITTEN_SHARE for read, _ in examples]
    folds = np.array([fold(read) for read, _ in examples])

    def loss(weights, share):
        odds = np.exp(cues @ weights)
        every, good = np.bincount(owner, odds), np.bincount(owner, odds * right)
        slope = share[owner] * odds * (1 / every[owner] - right / good[owner])
        cost = share @ np.log(every / good) + PENALTY * weights @ weights / 2
        return cost, cues.T @ slope + PENALTY * weights

    def solved(share):
        start, options = np.zeros(len(columns)), {"maxiter": 120}
        best = optimize.minimize(loss, start, (share,), "L-BFGS-B", jac=True, options=options)
        return dict(zip(columns, best.x.round(2).tolist(), strict=True))

    return [solved(shares * (folds != left_out)) for left_out in range(-1, FOLDS)]


def learnable(found):
    return found["whole"] + found["without its aliases"] + found["without the brand"]


def fold(read):
    return zlib.crc32(plain(read.group).encode()) % FOLDS


def print_brands(title, named):
    """`named` pairs each read with the name that it was given."""
    right = sum(bool(name) and plain(name) == plain(read.brand) for read, name in named)
    true, given = sum(bool(read.brand) for read, _ in named), sum(bool(name) for _, name in named)
    recall, precision = right / max(true, 1), right / max(given, 1)
    print(f"{title}: brand {recall:.2f} of {true}, precision {precision:.2f}")


def print_named(title, found, weights_for, trained=()):
    for state, examples in found.items():
        groups = defaultdict(list)
        for read, candidates in examples:
            best, chance = likeliest(candidates, weights_for(read))
            named = read, best.name if best and chance >= LIKELY_SAID else None
            groups[read.source].append(named)
            if trained and plain(read.brand) not in trained:
                groups["brands not in train"].append(named)
        for group, named in groups.items():
            print_brands(f"{title}, {group}, gazetteer {state}", named)


def print_offers(brands, reads):
    for source in dict.fromkeys(read.source for read in reads):
        pairs = [(r, brands.video(r.words).offer(r.span)) for r in reads if r.source == source]
        for field in ("code", "url"):
            both = [(plain(getattr(r, field)), plain(getattr(offer, field))) for r, offer in pairs]
            right = sum(bool(true) and true == given for true, given in both)
            true, given = (sum(map(bool, side)) for side in zip(*both, strict=True))
            print(f"{source}: {field} {right / max(true, 1):.2f} of {true}, {given} given")


def print_parting(brands, reads):
    for title, group in (("captions", True), ("written", False)):
        own = [read for read in reads if read.brand and (read.source == "captions") == group]
        rng, whole, parted, near, pairs = random.Random(0), 0, 0, 0, 0
        for read in own:
            words = read.words[read.span]
            whole += len(brands.video(words).advertisers(slice(0, len(words)))) == 1
            other = rng.choice([one for one in own if one.source == read.source])
            if other.brand != read.brand:
                both = words + other.words[other.span]
                parts = brands.video(both).advertisers(slice(0, len(both)))
                pairs, parted = pairs + 1, parted + (len(parts) == 2)
                shorter = min(len(words), len(both) - len(words))
                near += len(parts) == 2 and abs(parts[1].start - len(words)) <= shorter / 2
        if pairs:
            print(
                f"{title}: single ads kept whole {whole / len(own):.3f}; joined pairs parted "
                f"{parted / pairs:.2f}, within half of the shorter ad {near / pairs:.2f}"
            )


def print_mentions(brands, talk):
    for source, words in talk.items():
        began_s = time.process_time()
        likely = sum(mention.score >= 0.5 for mention in brands.video(words).mentions())
        spent_s, size = time.process_time() - began_s, max(len(tokenise(words)), 1) / 10_000
        print(f"{source}, 10,000 tokens: {likely / size:.0f} mentions, {spent_s / size:.2f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--dev", action="store_true")
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    passages, written_talk = ([], {}) if options.dev else written()
    if options.dev:
        with (options.data / "sponsors/promotions-train.csv").open(encoding="utf-8") as file:
            trained = {plain(row["brand"]) for row in csv.DictReader(file)}
        brands = Brands()
        reads, talk = captioned(options.data, "dev")
        found = cases(reads, brands.model.lexicon)
        print_named("dev", found, lambda _: brands.model.weights, trained)
    else:
        reads, talk = captioned(options.data, "train")
        lexicon = lexicon_of(talk, reads + passages, written_talk)
        found = cases(reads + passages, lexicon)
        weights, *folds = fit(learnable(found))
        if options.fit:
            save(NamingModel(weights, lexicon))
        print_named("train", found, lambda read: folds[fold(read)])
        brands = Brands()
    print_offers(brands, reads + passages)
    print_parting(brands, reads + passages)
    print_mentions(brands, {"captions": max(talk, key=len)} | written_talk)


def save(model):
    commonness, seldom_nouns, generic, costs = model.lexicon
    bands = [[w for w in commonness if commonness[w] == n] for n in range(1, len(BANDS) + 1)]
    stored = {
        "weights": {cue: weight for cue, weight in model.weights.items() if abs(weight) >= 0.02},
        "commonness": [" ".join(sorted(band)) for band in bands],
        "seldom_nouns": " ".join(sorted(seldom_nouns)),
        "generic": " ".join(sorted(generic)),
        "costs": {
            cost: " ".join(sorted(word for word in costs if costs[word] == cost))
            for cost in sorted(set(costs.values()))
        },
    }
    MODEL_FILE.write_text(json.dumps(stored, indent=0, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
