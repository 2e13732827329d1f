// Numbers and times, as people read and type them.
"use strict";

/** 75.5 is "1:15", or "1:15.50" with two decimals. */
function clock(seconds, decimals = 0) {
  const [whole, fraction] = seconds.toFixed(decimals || 3).split(".");
  const [h, m, s] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const two = (n) => String(n).padStart(2, "0");
  return `${h ? `${h}:${two(m)}` : m}:${two(s)}${decimals ? `.${fraction}` : ""}`;
}

/** Reads "1:15.5", "75.5" or "75,5"; null for anything else. */
function secondsOf(text) {
  const typed = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}(\d+\.?\d*|\.\d+)$/.test(typed)) return null;
  return typed.split(":").reduce((total, part) => total * 60 + Number(part), 0);
}

function roughLength(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return `${count(Math.round(seconds / 3600))} h`;
}

const lengthOf = (span) => span.end - span.start;
const range = (span) => `${clock(span.start)}–${clock(span.end)}`;
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share, decimals = 0) => `${(share * 100).toFixed(decimals)}%`;
const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Items by a key, in order of first use. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Where a span lies in a strip that stands for the whole video. */
function placed(span, length) {
  return {
    left: percent(span.start / length, 4),
    width: percent(lengthOf(span) / length, 4),
  };
}
