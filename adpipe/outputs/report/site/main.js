// Shows the page that the address names.
"use strict";

let leaving = new AbortController(); // ends the listeners, timers and downloads of the page on show
let catalogScroll = 0;

async function showPage() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const main = document.getElementById("page");
  const { video: id } = currentView();
  const entry = catalog.byId.get(id);
  const video = entry && (await loadVideo(entry));
  if (signal.aborted) return;
  showAlert(id && !entry ? `This report has no video ${id}.` : "");
  document.title = `${video ? id : catalog.name} · adpipe`;
  const page = video ? new VideoPage(video, signal) : new CatalogPage(signal);
  fill(main, page.element);
  await page.ready;
  scrollTo(0, video ? 0 : catalogScroll);
  if (!video) addEventListener("scroll", () => (catalogScroll = scrollY), { signal });
}

addEventListener("unhandledrejection", (event) => showAlert(event.reason.message));

loadCatalog().then(() => {
  history.scrollRestoration = "manual";
  corrections.load();
  addEventListener("storage", () => corrections.load()); // another tab has made a correction
  addEventListener("hashchange", showPage);
  return showPage();
});
