// The catalog page: totals, filters and one page of results at a time.
"use strict";

const PAGE_SIZE = 24;
const TYPING_PAUSE_MS = 120;
const FACET_NAMES = { tag: "Tag", brand: "Sponsor", cause: "Failure" };

class CatalogPage {
  constructor(signal) {
    this.signal = signal;
    this.status = el("div.status", { role: "status" });
    this.cards = el("div.cards");
    this.pager = el("nav.pager", { "aria-label": "Pages" });
    this.side = el(
      "aside.stack",
      {},
      facets((changes) => this.change(changes)),
    );
    const written = new Date(catalog.written_at).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    });
    this.element = el(
      "div.stack",
      {},
      el(
        "div.heading",
        {},
        el("h1", {}, catalog.name),
        el("span.note", {}, `Report written ${written}`),
      ),
      totals(),
      accuracyPanels(),
      el(
        "div.browser",
        {},
        el("div.results", {}, this.toolbar(), this.status, this.cards, this.pager),
        this.side,
      ),
    );
    this.ready = this.showResults();
  }

  toolbar() {
    const view = currentView();
    let pause;
    const oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(
        () => this.signal.aborted || this.change({ q: field.value }),
        TYPING_PAUSE_MS,
      );
    };
    const placeholder = "Search names, tags, sponsors and speech";
    const field = el("input", {
      type: "search",
      value: view.q,
      placeholder,
      "aria-label": "Search",
      oninput,
    });
    onKeys({ "/": () => field.focus() }, this.signal);
    const menu = (label, key, options, leftOut) => {
      const offered = Object.entries(options).filter(([value]) => value !== leftOut);
      const items = offered.map(([value, [name]]) =>
        el("option", { value, selected: value === view[key] }, name),
      );
      return el(
        "select",
        { "aria-label": label, onchange: (event) => this.change({ [key]: event.target.value }) },
        items,
      );
    };
    const hasTruth = Object.keys(catalog.accuracy).length;
    return el(
      "div.toolbar",
      { role: "search" },
      field,
      menu("Show", "show", FILTERS, !hasTruth && "truth"),
      menu("Order", "order", ORDERS, !catalog.accuracy.sponsors && "iou"),
    );
  }

  change(changes) {
    history.replaceState(null, "", linkTo({ page: "", ...changes }));
    this.showResults();
    if (this.status.getBoundingClientRect().top < 0)
      this.status.scrollIntoView({ block: "center" });
  }

  async showResults() {
    const view = (this.view = currentView());
    for (const row of this.side.querySelectorAll("[data-facet]")) {
      row.setAttribute("aria-pressed", view[row.dataset.facet] === row.value);
    }
    for await (const { entries, share } of entriesOf(view)) {
      if (this.view !== view || this.signal.aborted) return;
      keepingFocus(() => this.draw(view, entries, share));
    }
  }

  draw(view, entries, share) {
    const pages = Math.max(1, Math.ceil(entries.length / PAGE_SIZE));
    const page = clamp(parseInt(view.page) || 1, 1, pages);
    const shown = entries.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const terms = termsOf(view.q ?? "");
    const progress = share < 1 && ` so far (${percent(share)} searched)`;
    const set = Object.entries(FACET_NAMES).filter(([key]) => view[key]);
    fill(
      this.status,
      el("span", {}, counted(entries.length, "video"), progress),
      set.map(([key, name]) =>
        el(
          "span.chip.set",
          {},
          `${name}: ${view[key]}`,
          removeButton(`${name} filter`, () => this.change({ [key]: "" })),
        ),
      ),
    );
    const nothing = share === 1 && el("p.empty", {}, "No video matches.");
    fill(this.cards, shown.length ? shown.map((entry) => card(entry, terms)) : nothing);
    const turn = (label, to) =>
      button(label, () => this.change({ page: to }), { disabled: to < 1 || to > pages });
    fill(
      this.pager,
      pages > 1 && [
        turn("Previous", page - 1),
        `Page ${count(page)} of ${count(pages)}`,
        turn("Next", page + 1),
      ],
    );
  }
}
