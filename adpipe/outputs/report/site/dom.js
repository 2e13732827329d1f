// Builds elements. Strings become text nodes, so nothing from the tables is ever read as markup.
"use strict";

const TOAST_MS = 7000;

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

/** The attributes of a part of the page that takes the focus when a control in it goes away. */
const keyed = (key) => ({ "data-key": key, tabindex: -1 });

/** The attributes of a control that is known by `label`, to a screen reader and after a redraw. */
const named = (label) => ({ "aria-label": label, "data-key": label });

function button(text, onclick, attributes = {}, look = "button") {
  return el(`button.${look}`, { type: "button", "data-key": text, onclick, ...attributes }, text);
}

function quietButton(text, label, onclick) {
  return button(text, onclick, { title: label, ...named(label) }, "button.quiet");
}

function removeButton(what, onclick) {
  return button("×", onclick, named(`Remove ${what}`), "remove");
}

function panel(title, aside, ...content) {
  const head = el("header", {}, el("h2", {}, title), aside);
  return el("section.panel", { "aria-label": title, ...keyed(`${title} panel`) }, head, content);
}

const chip = (text) => el("span.chip", { title: text }, text);
const note = (...content) => el("span.note", {}, content);
const dotted = (...facts) => facts.filter(Boolean).join(" · ");

function bar(share) {
  return el("span.bar", {}, el("span", { style: { width: percent(share, 1) } }));
}

/** Puts the first `size` items' rows in `list`, and returns it with a button that adds more. */
function growing(list, items, rowOf, size) {
  let shown = 0;
  const grow = () => {
    const rows = items.slice(shown, (shown += shown ? 4 * size : size)).map(rowOf);
    list.append(...rows);
    fill(more, `${count(items.length - shown)} more`).hidden = shown >= items.length;
    return rows[0];
  };
  const onclick = () => {
    const first = grow();
    if (!first.matches("a, button")) first.tabIndex = -1;
    first.focus();
  };
  const more = el("button.more", { type: "button", onclick });
  grow();
  return [list, more];
}

/** For a fault. It stays. */
function showAlert(message) {
  fill(document.getElementById("alert"), message).hidden = !message;
}

let toastTimer;

/** For news. It goes after a while. */
function say(message) {
  const toast = fill(document.getElementById("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(toast), TOAST_MS);
}

/** Resolves to whether the person chose `yes`. Without it, the dialog only tells. */
function ask(title, content, { yes, no = "Cancel" }) {
  const choice = (text, look) => text && button(text, () => dialog.close(text), {}, look);
  const dialog = el(
    "dialog",
    { "aria-label": title },
    el("h2", {}, title),
    el("div.stack", {}, content),
    el("footer.row", {}, choice(no, "button"), choice(yes, "button.primary")),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === yes);
    }),
  );
}
