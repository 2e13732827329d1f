// The way from one video to the next, in the order of the catalog's results. In a task's review
// queue, the next is the next that is not yet reviewed.
"use strict";

class Queue {
  constructor(review, signal) {
    Object.assign(this, { review, entry: review.video.entry, view: currentView() });
    this.task = queueOf(this.view);
    this.element = el("nav.row.wrap", { "aria-label": "Videos" });
    this.ready = scopeOf(this.view).then(({ isInScope, terms }) => {
      // This video keeps its place, though a correction may have taken it out of the results.
      const entries = catalog.entries.filter((entry) => entry === this.entry || isInScope(entry));
      Object.assign(this, { entries: inOrder(entries, this.view), terms });
      this.draw();
      addEventListener("corrected", () => this.draw(), { signal });
      const keys = { p: () => this.go("previous"), n: () => this.go("next") };
      onKeys(this.task ? { ...keys, r: () => this.accept() } : keys, signal);
    });
  }

  around() {
    const { entries, task } = this;
    const isShown = optionOf(FILTERS, this.view.show);
    const place = entries.indexOf(this.entry);
    const [before, after] = [entries.slice(0, place), entries.slice(place + 1)];
    const [earlier, later] = [before.filter(isShown), after.filter(isShown)];
    const total = earlier.length + later.length + isShown(this.entry);
    if (!task) {
      const position = isShown(this.entry) && `${count(earlier.length + 1)} of ${count(total)}`;
      return { previous: earlier.at(-1), next: later[0], position };
    }
    return {
      previous: before.findLast((entry) => hasTask(entry, task)), // to look at it again
      next: later[0] ?? earlier[0],
      position: `${count(total)} to review`,
    };
  }

  draw() {
    const { task } = this;
    const around = this.around();
    const step = (text, to) =>
      button(text, () => this.go(to), { disabled: !around[to], "data-repeats": true });
    const verdict = task && (isReviewed(this.entry, task) ? "done" : "are right");
    const accept = () => this.accept();
    fill(
      this.element,
      note(around.position),
      step("Previous", "previous"),
      step("Next", "next"),
      task &&
        button(
          `✓ ${TASK_NAMES[task]} ${verdict}${around.next ? ", next" : ""}`,
          accept,
          { "data-key": "accept" },
          "button.primary",
        ),
    );
  }

  async go(to) {
    const entry = this.around()[to];
    if (!entry) return;
    const { time } = openingOf(await loadVideo(entry), this.view, this.terms);
    location.hash = linkTo({ video: entry.id, t: time });
  }

  accept() {
    if (hasTask(this.entry, this.task) && !this.review.confirm(this.task)) return;
    if (this.around().next) this.go("next");
    else location.hash = linkTo({ video: "", t: "" });
  }
}
