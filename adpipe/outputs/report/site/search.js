// Finds the videos that meet a query: in the index that words.py wrote, and among their labels.
"use strict";

/** Resolves to a test of an entry, and to the terms as they were taken. */
async function search(query) {
  const results = await Promise.all(termsOf(query).map(searchTerm));
  return {
    terms: results.map(({ term }) => term),
    isFound: (entry) => results.every(({ found }) => found[entry.place]),
  };
}

/** A word that is nowhere in the catalog may be half typed, so it is then taken as a beginning. */
async function searchTerm(typed) {
  const found = new Uint8Array(catalog.entries.length);
  markLabelled(found, typed, ({ tags }) => tags);
  for (const term of typed.isOpen ? [typed] : [typed, { ...typed, isOpen: true }]) {
    markLabelled(found, term, ({ ads }) => ads.flatMap(namesOf));
    await markIndexed(found, term);
    if (found.includes(1)) return { term, found };
  }
  return { term: typed, found };
}

/** Tags and ads are not in the index, since corrections change them. */
function markLabelled(found, term, labelsOf) {
  const answers = new Map();
  const meets = (label) => {
    if (!answers.has(label)) answers.set(label, holds(label, term));
    return answers.get(label);
  };
  for (const entry of catalog.entries) if (labelsOf(entry.now).some(meets)) found[entry.place] = 1;
}

async function markIndexed(found, { words, isOpen }) {
  const markVolume = async (volume, firstPlace) => {
    const lookUpWord = (word, n) =>
      lookUp(volume, word, isOpen && n === words.length - 1 ? `${word}\uffff` : word);
    const byWord = await Promise.all(words.map(lookUpWord));
    if (byWord.some((lists) => !lists.length)) return;
    const positions = byWord.map(positionsOf).reduce(thoseAfter);
    const starts = [...volume.starts, 2 ** 30];
    for (let n = 0, video = 0; n < positions.length; n++) {
      while (starts[video + 1] <= positions[n]) video++;
      found[firstPlace + video] = 1;
    }
  };
  const videosBefore = (n) => sum(catalog.volumes.slice(0, n), ({ starts }) => starts.length);
  await Promise.all(catalog.volumes.map((volume, n) => markVolume(volume, videosBefore(n))));
}

/** Decodes the positions of one word, or of several, into one rising list. */
function positionsOf(lists) {
  const positions = new Int32Array(sum(lists, (list) => list.length));
  let filled = 0;
  for (const list of lists) {
    const bytes = atob(list);
    for (let n = 0, position = 0, shift = 0; n < bytes.length; n++) {
      const byte = bytes.charCodeAt(n);
      position += (byte & 127) << shift;
      shift = byte > 127 ? shift + 7 : 0;
      if (!shift) positions[filled++] = position;
    }
  }
  return lists.length > 1 ? positions.subarray(0, filled).sort() : positions.subarray(0, filled);
}

/** Those of `positions` that come right after one of `earlier`. It overwrites `positions`. */
function thoseAfter(earlier, positions) {
  let kept = 0;
  for (let a = 0, b = 0; a < earlier.length && b < positions.length; ) {
    if (earlier[a] + 1 < positions[b]) a++;
    else if (earlier[a] + 1 > positions[b]) b++;
    else positions[kept++] = positions[b++];
  }
  return positions.subarray(0, kept);
}
