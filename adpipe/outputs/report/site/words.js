// What a query means, and where in one video it is met. Text is parted as in words.py.
"use strict";

const SNIPPET_CHARACTERS = 28;

// In scripts that put no spaces between words, each character is one.
const UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff";
const LETTER = "[\\p{L}\\p{M}\\p{N}]";
const WORD = new RegExp(`[${LETTER}&&[${UNSPACED}]]|[${LETTER}--[${UNSPACED}]]+`, "gv");

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();

const wordsOf = (text) => (text.normalize("NFKC").match(WORD) ?? []).map(folded).filter(Boolean);

/**
 * A term is words in a row: a phrase in double quotes, or what is typed between two spaces, such as
 * "don't". If it `isOpen`, its last word may go on.
 */
function termsOf(query) {
  const typed = query.match(/["“„][^"“”]+["“”]?|[^\s"“”„]+/g) ?? [];
  return typed
    .map((text) => ({ words: wordsOf(text), isOpen: /\*["“”]?$/.test(text) }))
    .filter(({ words }) => words.length);
}

function standsAt(words, at, term) {
  const isOpenAt = (n) => term.isOpen && n === term.words.length - 1;
  return term.words.every((word, n) =>
    isOpenAt(n) ? words[at + n]?.startsWith(word) : words[at + n] === word,
  );
}

/** Whether a short text, such as a tag, holds the term. */
function holds(text, term) {
  if (!folded(text).includes(term.words[0])) return false; // the quick answer for nearly all
  const words = wordsOf(text);
  return words.some((_, at) => standsAt(words, at, term));
}

/** Each place in NFKC text where a term stands. A phrase may run on into the `following` text. */
function placesOf(terms, text, following = "") {
  const matches = [...text.matchAll(WORD)];
  const words = [...matches.map(([word]) => folded(word)), ...wordsOf(following)];
  return matches.flatMap(({ index: from }, at) =>
    terms
      .filter((term) => standsAt(words, at, term))
      .map((term) => {
        const last = matches[at + term.words.length - 1] ?? matches.at(-1);
        return { term, from, to: last.index + last[0].length };
      }),
  );
}

/** The text's pieces, with the places marked. */
function marked(text, places) {
  const pieces = [];
  let done = 0;
  for (const { from, to } of places.toSorted((a, b) => a.from - b.from || b.to - a.to)) {
    if (from < done) continue;
    pieces.push(text.slice(done, from), el("mark", {}, text.slice(from, to)));
    done = to;
  }
  return [...pieces, text.slice(done)];
}

const namesOf = (ad) => [ad.brand, ad.code, ad.url].filter(Boolean);

/**
 * The moment that best meets the terms, with the words around it: the line with most of their
 * letters, and of equals the first that is said, shown, advertised or tagged, in that order.
 */
function momentOf(video, terms) {
  const passages = (spans, textsOf) =>
    spans.flatMap((span) => textsOf(span).map((text) => [{ start: span.start, text }]));
  const ownText = ({ text }) => (text ? [text] : []);
  const sources = [
    ["", [video.transcript]],
    ["", passages(video.sponsors, ownText)],
    ["On screen: ", passages(video.screen, ownText)],
    ["Ad: ", passages(spansOf(video, "sponsors"), namesOf)],
    ["Brand: ", passages(video.mentions, ownText)],
    ["Tag: ", passages(spansOf(video, "scenes"), ({ tags }) => tags)],
  ];
  const longest = Math.max(...terms.map(({ words }) => words.length));
  const letters = (some) => sum([...new Set(some)], ({ words }) => words.join("").length);
  const most = letters(terms);
  let best = { met: 0 };
  for (const [label, found] of sources) {
    for (const lines of found) {
      for (let n = 0; n < lines.length && best.met < most; n++) {
        const bareText = folded(lines[n].text);
        const possible = terms.filter(({ words }) => bareText.includes(words[0]));
        if (letters(possible) <= best.met) continue;
        const text = lines[n].text.normalize("NFKC");
        const following = lines.slice(n + 1, n + longest).map((line) => line.text);
        const places = placesOf(terms, text, following.join(" "));
        const met = letters(places.map(({ term }) => term));
        if (met > best.met) best = { met, label, text, places, time: lines[n].start };
      }
    }
  }
  return best.met ? { time: best.time, words: snippet(best) } : null;
}

/** It begins a few words before the first place. */
function snippet({ label, text, places }) {
  const [before, ...rest] = marked(text, places);
  const isLong = before.length > SNIPPET_CHARACTERS;
  const lead = isLong ? `…${before.slice(-SNIPPET_CHARACTERS).replace(/^\S* /, "")}` : before;
  return [label, lead, rest];
}
