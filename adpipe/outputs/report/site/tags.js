// Which text is which tag, as adpipe reads it.
"use strict";

const TAG_SEPARATORS = /[|｜\n,;，；、]/;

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

/** Parts text into tags where adpipe's reader would, and spells the known ones as the tables do. */
function tagsIn(text) {
  const spellings = tagSpellings();
  const parted = (whole, separators) =>
    spellings.has(tagKey(whole)) ? [whole] : whole.split(separators);
  const parts = parted(text, "|").flatMap((part) => parted(part, TAG_SEPARATORS));
  const tags = parts.filter(tagKey).map((tag) => spellings.get(tagKey(tag)) ?? tag.trim());
  return [...new Set(tags)];
}
