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

/** Where the term first stands among `words`, or -1. */
function indexOfTerm(words, term) {
  const fits = (word, n) =>
    word === term.words[n] ||
    (term.isOpen && n === term.words.length - 1 && word?.startsWith(term.words[n]));
  return words.findIndex((_, at) => term.words.every((_, n) => fits(words[at + n], n)));
}

const namesOf = (ad) => [ad.brand, ad.code, ad.url].filter(Boolean);

/**
 * The moment that best meets the terms, with the words around it: the line that has most of them,
 * and of equals the first that is said, shown, advertised or tagged, in that order.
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
  const hits = sources.flatMap(([label, found]) =>
    found.flatMap((lines) => hitsIn(lines, terms).map((hit) => ({ ...hit, label }))),
  );
  const best = hits.reduce((a, b) => (b.termsMet > a.termsMet ? b : a), hits[0]);
  if (!best) return null;
  const { text, from, to } = best;
  const first = Math.max(0, from - SNIPPET_CHARACTERS);
  const before = first ? `…${text.slice(first, from).replace(/^\S* /, "")}` : text.slice(0, from);
  return {
    time: best.time,
    words: [best.label, before, el("mark", {}, text.slice(from, to)), text.slice(to, to + 200)],
  };
}

/** Each term's first place in lines that run on, such as a transcript's. */
function hitsIn(lines, terms) {
  const found = lines.flatMap((line) => {
    const matches = [...line.text.normalize("NFKC").matchAll(WORD)];
    return matches.map((match) => ({ line, match, word: folded(match[0]) }));
  });
  const words = found.map(({ word }) => word);
  return terms.flatMap((term) => {
    const at = indexOfTerm(words, term);
    if (at < 0) return [];
    const { line, match } = found[at];
    const marked = found.slice(at, at + term.words.length);
    const last = marked.findLast((word) => word.line === line).match;
    const own = wordsOf(line.text);
    return {
      time: line.start,
      text: match.input,
      from: match.index,
      to: last.index + last[0].length,
      termsMet: terms.filter((other) => other === term || indexOfTerm(own, other) >= 0).length,
    };
  });
}
