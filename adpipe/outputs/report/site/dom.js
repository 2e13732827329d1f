// Builds elements. Strings become text nodes, so nothing from the tables is ever read as markup.
"use strict";

/** el("a.card.wide", {href, onclick, style: {left: "3%"}}, ...children) */
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Empty values are left out, so `cond && child` works. */
function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** Runs a redraw, then gives the keyboard's focus back to the control with the same data-key. */
function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (key)
    document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

let pointerIsDown = false;
addEventListener("pointerdown", (event) => (pointerIsDown = event.button === 0), true);
addEventListener("pointerup", () => (pointerIsDown = false), true);
addEventListener("pointercancel", () => (pointerIsDown = false), true);

/** A field commits as it loses focus; redrawing right then would swallow the click or the Tab. */
function afterGesture(redraw) {
  setTimeout(() => (pointerIsDown ? afterGesture(redraw) : redraw()));
}

function button(label, onclick, attributes = {}) {
  return el("button.button", { type: "button", "data-key": label, onclick, ...attributes }, label);
}

function removeButton(what, onclick) {
  return el("button.remove", { type: "button", "aria-label": `Remove ${what}`, onclick }, "×");
}

function panel(title, aside, ...content) {
  const head = el("header", {}, el("h2", {}, title), aside);
  return el("section.panel", { "aria-label": title }, head, content);
}

function chip(text) {
  return el("span.chip", { title: text }, text);
}

function showAlert(message) {
  fill(document.getElementById("alert"), message).hidden = !message;
}

/** Binds single keys, except where the focused control needs them. */
function onKeys(actions, signal) {
  const listener = (event) => {
    const action = actions[event.key];
    const isTyping = event.target.matches("input:not([type=checkbox], [type=range]), select");
    const isPressing = event.key === " " && event.target.matches("button, input, summary, video");
    const isSliding = event.key.startsWith("Arrow") && event.target.matches("[type=range], video");
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isTyping || isPressing || isSliding || isChord || event.defaultPrevented) return;
    event.preventDefault();
    action();
  };
  document.addEventListener("keydown", listener, { signal });
}
