// Shows the page that the address names.
"use strict";

let leaving = new AbortController(); // ends the listeners, timers and downloads of the page on show
const scrolled = new Map(); // by address, for the way back from a video

async function showPage() {
  document.querySelector("input.field:focus")?.blur(); // keeps what was being typed
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const { video: id, list } = currentView();
  const entry = catalog.byId.get(id);
  const video = entry && (await loadVideo(entry));
  if (signal.aborted) return;
  if (id && !entry) say(`This report has no video ${id}.`);
  const page = video
    ? new VideoPage(video, signal)
    : new (list ? AdvertisersPage : CatalogPage)(signal);
  await page.ready;
  if (signal.aborted) return;
  document.title = `${video ? id : catalog.name} · adpipe`;
  const main = document.getElementById("page");
  keepingFocus(() => fill(main, page.element));
  page.shown?.();
  scrollTo(0, scrolled.get(linkTo({})) ?? 0);
  if (!video) addEventListener("scroll", () => scrolled.set(linkTo({}), scrollY), { signal });
}

addEventListener("unhandledrejection", (event) => showAlert(event.reason.message));

loadCatalog().then(async () => {
  history.scrollRestoration = "manual";
  corrections.start();
  showExchange();
  addEventListener("hashchange", showPage);
  await showPage();
  await adoptOlderCorrections();
});
