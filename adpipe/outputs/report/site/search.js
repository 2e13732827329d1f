// Finds words in names, tags, brands, on-screen text and transcripts.
//
// It scans the text itself, not an index of words, so phrases, parts of words and languages
// written without spaces all work.
"use strict";

const CHARACTERS_KEPT = 200e6; // text beyond this is loaded again for each search
const SNIPPET_CHARACTERS = 36;

const textParts = new Map();
let charactersKept = 0;

// In Thai, Lao, Japanese and Chinese, a transcript's spaces only part its timed pieces.
const IDLE_SPACE = /([\u0e00-\u0eff\u3040-\u9fff]) (?=[\u0e00-\u0eff\u3040-\u9fff])/g;

const plain = (text) => text.normalize("NFKC").replace(IDLE_SPACE, "$1");
const folded = (text) => plain(text).toLowerCase();

/** Words, and phrases in double quotes. */
function termsOf(query) {
  const found = [...query.matchAll(/["“]([^"”]+)["”]?|[^\s"“”]+/g)];
  return found.map(([word, phrase]) => folded(phrase ?? word));
}

function textPart(number) {
  if (!textParts.has(number)) {
    const loading = loadData(`text-${number}`).then((texts) => {
      if (charactersKept < CHARACTERS_KEPT) charactersKept += sum(texts, (text) => text.length);
      else textParts.delete(number);
      return texts.map(folded);
    });
    textParts.set(number, loading);
  }
  return textParts.get(number);
}

/** Yields, part by part, the places of the entries found so far and the share searched. */
async function* search(terms) {
  const places = new Set();
  let place = 0;
  for (let number = 0; number < catalog.text_parts; number++) {
    for (const text of await textPart(number)) {
      if (terms.every((term) => text.includes(term))) places.add(place);
      place++;
    }
    yield { places, share: (number + 1) / catalog.text_parts };
  }
}

/** The first place where a term is spoken: its time, and the words around it. */
function spokenMatch(video, terms) {
  const lines = [...video.transcript, ...video.sponsors];
  for (const term of terms) {
    const line = lines.find(({ text }) => folded(text ?? "").includes(term));
    if (!line) continue;
    const text = plain(line.text);
    const from = folded(text).indexOf(term);
    const [to, first] = [from + term.length, Math.max(0, from - SNIPPET_CHARACTERS)];
    const before = (first ? "…" : "") + text.slice(first, from);
    return {
      time: line.start,
      words: [before, el("mark", {}, text.slice(from, to)), text.slice(to)],
    };
  }
  return null;
}
