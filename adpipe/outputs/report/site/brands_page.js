// Who advertises in the catalog: airtime, ads, videos and offers.
"use strict";

const ADVERTISERS_SHOWN = 50;
const OFFERS_SHOWN = 4;

const ADVERTISER_ORDERS = {
  Advertiser: (a, b) => a.brand.localeCompare(b.brand),
  Airtime: (a, b) => b.airtime - a.airtime,
  Ads: (a, b) => b.ads.length - a.ads.length,
  Videos: (a, b) => b.videos.size - a.videos.size,
};

/** Paid ads by brand, with corrections, most airtime first. Those of no brand are under "". */
function advertisersOf(entries) {
  const byBrand = new Map();
  for (const entry of entries) {
    for (const ad of entry.now.ads.filter(isPaid)) {
      const brand = ad.brand ?? "";
      if (!byBrand.has(brand))
        byBrand.set(brand, { brand, airtime: 0, ads: [], videos: new Set() });
      const advertiser = byBrand.get(brand);
      advertiser.airtime += lengthOf(ad);
      advertiser.ads.push(ad);
      advertiser.videos.add(entry);
    }
  }
  const mostFirst = (a, b) => b.airtime - a.airtime || (a.brand < b.brand ? -1 : 1);
  return [...byBrand.values()].sort(mostFirst);
}

class AdvertisersPage {
  constructor(signal) {
    this.order = "Airtime";
    this.finder = el("input", {
      type: "search",
      placeholder: "Find an advertiser, industry, code or address",
      "aria-label": "Find an advertiser",
      oninput: () => this.draw(),
    });
    onKeys({ "/": () => this.finder.focus() }, signal);
    this.list = el("div.panel.brand-table");
    const toolbar = el("div.toolbar", { role: "search" }, this.finder);
    this.element = el("div.stack.page", keyed("page"), catalogHeading(), toolbar, this.list);
    this.load();
    addEventListener("corrected", () => this.load(), { signal });
  }

  load() {
    // A correction holds no industry, so it comes from any of the tables' ads of that brand.
    const known = catalog.entries.flatMap(({ ads }) => ads.filter(({ industry }) => industry));
    const industries = new Map(known.map(({ brand, industry }) => [brand, industry]));
    this.advertisers = advertisersOf(catalog.entries).map((advertiser) => {
      const distinct = (key) => [...new Set(advertiser.ads.map((ad) => ad[key]).filter(Boolean))];
      const industry = industries.get(advertiser.brand);
      const [codes, urls] = [distinct("code"), distinct("url")];
      const text = folded(dotted(advertiser.brand, industry, codes.join(), urls.join()));
      return { ...advertiser, industry, codes, urls, text };
    });
    this.draw();
  }

  draw() {
    const typed = folded(this.finder.value.trim());
    const found = this.advertisers.filter(({ text }) => text.includes(typed));
    found.sort((a, b) => !a.brand - !b.brand || ADVERTISER_ORDERS[this.order](a, b));
    const heading = (name) => {
      const sort = () => {
        this.order = name;
        keepingFocus(() => this.draw());
      };
      const direction = name === "Advertiser" ? "ascending" : "descending";
      const attributes = { scope: "col", "aria-sort": name === this.order && direction };
      return el("th", attributes, button(name, sort, {}, "sorter"));
    };
    const headings = Object.keys(ADVERTISER_ORDERS).map(heading);
    const offers = el("th.offers", { scope: "col" }, "Codes and addresses");
    const [body, more] = growing(el("tbody"), found, (each) => this.row(each), ADVERTISERS_SHOWN);
    const table = el("table", {}, el("thead", {}, el("tr", {}, headings, offers)), body);
    const none = el("p.empty", {}, typed ? "No advertiser matches." : "There are no paid ads.");
    fill(this.list, found.length ? [table, more] : none);
  }

  row({ brand, industry, airtime, ads, videos, codes, urls }) {
    const href = linkTo(brand ? { brand } : { show: "unnamed" }, {});
    const some = (texts, look) => [
      texts.slice(0, OFFERS_SHOWN).map((text) => el(look, {}, text)),
      texts.length > OFFERS_SHOWN && note(`and ${count(texts.length - OFFERS_SHOWN)} more`),
    ];
    const name = el("a.link", { href }, brand || "No brand named");
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, name, note(industry)),
      el("td.airtime", {}, clock(airtime), bar(airtime / this.advertisers[0].airtime)),
      el("td", {}, count(ads.length)),
      el("td", {}, count(videos.size)),
      el("td.offers", {}, el("div.tags", {}, some(codes, "code.chip"), some(urls, "span.chip"))),
    );
  }
}
