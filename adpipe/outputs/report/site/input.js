// The keyboard, the pointer and the focus, on pages that redraw under them.
"use strict";

let pointerIsDown = false;
let focusIsFromPointer = false;
let isRedrawing = false;

const onEvery = (name, listener) => addEventListener(name, listener, { capture: true });

onEvery("pointerdown", (event) => {
  pointerIsDown = event.button === 0;
  focusIsFromPointer = true;
});
onEvery("pointerup", () => (pointerIsDown = false));
onEvery("pointercancel", () => (pointerIsDown = false));
onEvery("keydown", (event) => {
  pointerIsDown = false; // a menu that opens under the pointer keeps its release to itself
  if (event.key === "Tab" || event.key === "Enter") focusIsFromPointer = false;
});
onEvery("change", (event) => event.target.matches("select") && (pointerIsDown = false));

// A double click is one press, even where the first click put another button under the pointer.
onEvery("click", (event) => {
  if (event.detail > 1 && event.target.closest("button:not([data-repeats])"))
    event.stopPropagation();
});

/** A field commits as it loses focus; redrawing right then would swallow the click or the Tab. */
function afterGesture(redraw) {
  setTimeout(() => (pointerIsDown ? afterGesture(redraw) : redraw()));
}

/**
 * Runs a redraw, then gives the focus to the control with the same data-key, with whatever was
 * being typed in it. If that has gone, the nearest part of the page that held it takes the focus.
 */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const keys = [];
  for (let part = focused; part; part = part.parentElement) keys.push(part.dataset.key);
  isRedrawing = true;
  try {
    redraw();
  } finally {
    isRedrawing = false;
  }
  if (focused.isConnected) return;
  const heir = keys
    .map((key) => key && document.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`))
    .find(Boolean);
  heir?.focus({ preventScroll: true });
  if (!heir?.matches("input.field")) return;
  if (focused.value !== focused.defaultValue) heir.value = focused.value;
  if (focused.value === heir.value)
    heir.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

/** Binds single keys, except where the focused control needs them. Only arrows repeat when held. */
function onKeys(actions, signal) {
  const listener = (event) => {
    const { key, target } = event;
    const action = actions[key.length === 1 ? key.toLowerCase() : key];
    const isArrow = key.startsWith("Arrow");
    const isTyping = target.matches("input:not([type=checkbox], [type=range]), select");
    // A button that was clicked keeps the focus, but Space is then meant for the player.
    const pressed = focusIsFromPointer ? "video" : "button, input, summary, video";
    const isPressing = key === " " && target.matches(pressed);
    const isSliding = isArrow && target.matches("[type=range], video");
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isTyping || isPressing || isSliding || isChord || event.defaultPrevented) return;
    if (document.querySelector("dialog")) return;
    event.preventDefault();
    if (isArrow || !event.repeat) action();
  };
  document.addEventListener("keydown", listener, { signal });
}

/**
 * A line of text that is committed by Enter or by leaving it, and given up by Escape. `commit` may
 * refuse it, by returning what to show in the row's `.problem`.
 */
function field(look, label, value, commit, attributes = {}) {
  let refused = null;
  const show = (problem) => {
    refused = problem ? input.value : null;
    input.setAttribute("aria-invalid", Boolean(problem));
    const message = fill(input.closest("li").querySelector(".problem"), problem);
    if (problem && !pointerIsDown) message.scrollIntoView({ block: "nearest" });
  };
  const finish = () => {
    if (isRedrawing || input.value === refused) return;
    if (input.value === input.defaultValue) return refused === null || show(null);
    const problem = commit(input.value.trim());
    show(problem);
    if (!problem) input.defaultValue = input.value;
  };
  const onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter") finish();
    if (event.key !== "Escape") return;
    input.value = input.defaultValue;
    input.closest("li").focus(); // where the single keys work again
  };
  const input = el(`input.field.${look}`, {
    value,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    onchange: finish,
    onblur: finish,
    onkeydown,
    ...named(label),
    ...attributes,
  });
  return input;
}
