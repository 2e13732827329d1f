// The catalog page: totals, filters and one page of results at a time.
"use strict";

const PAGE_SIZE = 24;
const TYPING_PAUSE_MS = 120;
const FACET_NAMES = { tag: "Tag", brand: "Advertiser", clip: "Clip", cause: "Failure" };

class CatalogPage {
  constructor(signal) {
    this.signal = signal;
    this.status = el("div.status", { role: "status" });
    this.cards = el("div.cards");
    this.pager = el("nav.pager", { "aria-label": "Pages", ...keyed("pager") });
    this.figures = el("div.stack");
    this.side = el("aside.stack");
    const results = [this.toolbar(), this.status, this.cards, this.pager];
    this.element = el(
      "div.stack.page",
      keyed("page"),
      catalogHeading(),
      this.figures,
      accuracyPanels(),
      el("div.browser", {}, el("div.results", keyed("results"), results), this.side),
    );
    this.ready = this.showAll();
    addEventListener("corrected", () => this.showAll(), { signal });
  }

  showAll() {
    const { figures, facets } = overview((changes) => this.change(changes));
    fill(this.figures, figures);
    fill(this.side, facets);
    return this.showResults();
  }

  toolbar() {
    const view = currentView();
    let pause;
    const oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(
        () => this.signal.aborted || this.change({ q: finder.value }),
        TYPING_PAUSE_MS,
      );
    };
    const placeholder = "Search speech, brands, codes, tags and names";
    const finder = el("input", {
      type: "search",
      value: view.q,
      placeholder,
      "aria-label": "Search",
      oninput,
    });
    onKeys({ "/": () => finder.focus() }, this.signal);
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
      finder,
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
    const { isInScope, terms } = await scopeOf(view);
    if (this.view !== view || this.signal.aborted) return;
    const entries = catalog.entries.filter(isInScope).filter(optionOf(FILTERS, view.show));
    keepingFocus(() => this.draw(view, inOrder(entries, view), terms));
  }

  draw(view, entries, terms) {
    const pages = Math.max(1, Math.ceil(entries.length / PAGE_SIZE));
    const page = clamp(parseInt(view.page) || 1, 1, pages);
    const shown = entries.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const set = Object.entries(FACET_NAMES).filter(([key]) => view[key]);
    fill(
      this.status,
      el("span", {}, counted(entries.length, "video")),
      set.map(([key, name]) =>
        el(
          "span.chip.set",
          {},
          `${name}: ${view[key]}`,
          removeButton(`${name} filter`, () => this.change({ [key]: "" })),
        ),
      ),
    );
    const none = queueOf(view) ? "Nothing here is left to review." : "No video matches.";
    const cards = shown.map((entry) => card(entry, view, terms));
    fill(this.cards, cards.length ? cards : el("p.empty", {}, none));
    const turn = (label, to) =>
      button(label, () => this.change({ page: to }), {
        disabled: to < 1 || to > pages,
        "data-repeats": true,
      });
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
