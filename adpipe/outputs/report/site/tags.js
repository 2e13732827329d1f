// Which text is which tag, as adpipe reads it.
"use strict";

const TAG_SEPARATORS = /[|｜\t\n,;，；、]/;
const QUOTED_TAG = /(?<![^|｜\t\n,;，；、]) *"((?:[^"]|"")+)" *(?![^|｜\t\n,;，；、])/;
const NO_VALUE = /^([-–—]|#?n\/a|na|none|null|nan)$/i;

const spaced = (text) => text.replace(/\s+/g, " ").trim();

const tagKey = (tag) =>
  tag
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[-_\s]+/g, " ")
    .trim();

let spellingsOfTags;

/** `tagKey` -> the tag, for the tables' tags and those that corrections have added. */
function tagSpellings() {
  if (spellingsOfTags) return spellingsOfTags;
  const added = [...corrections.saved.scenes.keys()].flatMap((id) => catalog.byId.get(id).now.tags);
  const tags = new Set([...catalog.vocabulary, ...added]);
  return (spellingsOfTags = new Map([...tags].reverse().map((tag) => [tagKey(tag), tag])));
}
addEventListener("corrected", () => (spellingsOfTags = null));

/** Parts a cell into tags as adpipe's reader does, and spells the known ones as the tables do. */
function tagsInCell(cell) {
  const spellings = tagSpellings();
  const parted = (part) => (spellings.has(tagKey(part)) ? [part] : part.split(TAG_SEPARATORS));
  const inPiece = (text, n) =>
    n % 2 ? text.replaceAll('""', '"') : text.split("|").flatMap(parted);
  const parts = cell.split(QUOTED_TAG).flatMap(inPiece);
  const tags = parts.filter(tagKey).map((tag) => spellings.get(tagKey(tag)) ?? spaced(tag));
  return [...new Set(tags)];
}

const typedTags = (text) => tagsInCell(tagSpellings().has(tagKey(text)) ? cellOf([text]) : text);

/** Quotes keep a tag whole, and keep one such as "none" from being read as an empty cell. */
function cellOf(tags) {
  const isPlain = (tag) => !TAG_SEPARATORS.test(tag) && !tag.includes('"') && !NO_VALUE.test(tag);
  return tags.map((tag) => (isPlain(tag) ? tag : `"${tag.replaceAll('"', '""')}"`)).join("|");
}
