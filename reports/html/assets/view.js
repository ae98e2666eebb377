"use strict";
// What is searched for, filtered and unfolded. It lives in the address, as #target?show=fail&q=503&open=a,b, so
// that a reload, a shared link and Back all give the same view.

const scenarios = [...document.querySelectorAll(".scenario")];
const filters = [...document.querySelectorAll("[data-filter]")];
const search = document.querySelector("input[type=search]");
const folds = new Map([...document.querySelectorAll("details[id]")].map((fold) => [fold, fold.open]));

// Not the times, the table of all checks or the headers, which would match nearly any number or name.
const searched = `.name, summary > .badge, .description, .problem h3, p.problem, .problem dd:not(.evidence-list),
  .line .request, .line .answer, .line .remarks, .ledger td:nth-child(-n+2), .output pre, .provenance code, .tag`;
const searchTexts = new Map();

function textOf(scenario) {
  if (!searchTexts.has(scenario)) {
    const parts = [...scenario.querySelectorAll(searched)].map((part) => part.textContent);
    searchTexts.set(scenario, [scenario.dataset.search, ...parts].join(" ").toLowerCase());
  }
  return searchTexts.get(scenario);
}

/** A number matches only whole, so that 503 does not find port 45031. */
function hasWord(text, word) {
  return /^\d+$/.test(word) ? new RegExp(`(?<![\\d.])${word}(?!\\d)`).test(text) : text.includes(word);
}

const chosenFilter = () => document.querySelector("[data-filter][aria-pressed=true]")?.dataset.filter ?? "";

function showOnly(filter, query) {
  if (!search) return;
  if (!filters.some((button) => button.dataset.filter === filter)) filter = "";
  if (search.value !== query) search.value = query;
  // A tag is shown with a # before it.
  const words = query.toLowerCase().split(/\s+/).map((word) => word.replace(/^#/, "")).filter(Boolean);
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.filter === filter);
  for (const scenario of scenarios) {
    const wanted = !filter || [scenario.dataset.verdict, ...scenario.dataset.states.split(" ")].includes(filter);
    scenario.hidden = !wanted || !words.every((word) => hasWord(textOf(scenario), word));
  }
  const shown = scenarios.filter((scenario) => !scenario.hidden).length;
  document.getElementById("matches").textContent =
    shown === scenarios.length ? "" : `Showing ${shown} of ${scenarios.length}.`;
}

function readAddress() {
  const [target, query] = location.hash.slice(1).split("?");
  return { target, view: new URLSearchParams(query) };
}

function addressOf(target) {
  const changed = (open) => [...folds].filter(([fold, first]) => fold.open === open && first !== open);
  const ids = (open) => changed(open).map(([fold]) => fold.id).join(" ");
  const view = { show: chosenFilter(), q: search?.value, open: ids(true), closed: ids(false) };
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return `#${target}${query && "?"}${query}`;
}

function saveView(target = readAddress().target) {
  // What has been hidden or folded away is no longer where the address should lead.
  const element = document.getElementById(target);
  if (element?.closest("[hidden], details:not([open])")) target = "";
  const address = addressOf(target);
  if (address !== (location.hash || "#")) history.replaceState(null, "", address);
}

function restoreView() {
  const { view } = readAddress();
  showOnly(view.get("show") ?? "", view.get("q") ?? "");
  const [opened, closed] = ["open", "closed"].map((key) => new Set(view.get(key)?.split(" ")));
  for (const [fold, first] of folds) fold.open = opened.has(fold.id) || (first && !closed.has(fold.id));
}
