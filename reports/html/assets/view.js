"use strict";
// What is searched for, filtered and unfolded. It lives in the address, as #target?show=fail&q=503&open=a,b, so
// that a reload, a shared link and Back all give the same view.

const scenarios = [...document.querySelectorAll(".scenario")];
const filters = [...document.querySelectorAll("[data-filter]")];
const search = document.querySelector("input[type=search]");
const folds = new Map([...document.querySelectorAll("details[id]")].map((fold) => [fold, fold.open]));

// Not the times, the table of all checks, the headers or the stock advice, which would match nearly anything.
const searched = `.name, summary > .badge, .description, h3, p.problem, .seen, .routes, .differing, .the-line,
  .line .request, .line .answer, .line .remarks, .ledger td:nth-child(-n+2), .output pre, .provenance code, .tag`;
const searchTexts = new Map();

/** Of a scenario or a problem. No phrase runs from one part into the next. */
function textOf(item) {
  if (!searchTexts.has(item)) {
    const parts = [...item.querySelectorAll(searched)].map((part) => part.textContent.replace(/\s+/g, " "));
    searchTexts.set(item, [item.dataset.search, ...parts].join("\n").toLowerCase());
  }
  return searchTexts.get(item);
}

/** Its words, and its phrases in quotes. A tag is shown with a # before it. */
function termsOf(query) {
  const terms = [...query.toLowerCase().replace(/[“”„]/g, '"').matchAll(/"([^"]*)"?|#?(\S+)/g)];
  return terms.map(([, phrase, word]) => (word ?? phrase).trim().replace(/\s+/g, " ")).filter(Boolean);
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
  const terms = termsOf(query);
  const matches = (item) => terms.every((term) => hasWord(textOf(item), term));
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.filter === filter);
  for (const scenario of scenarios) {
    const wanted = !filter || [scenario.dataset.verdict, ...scenario.dataset.states.split(" ")].includes(filter);
    scenario.hidden = !wanted || !matches(scenario);
  }
  for (const problem of document.querySelectorAll(".problems > li")) {
    const own = [...problem.querySelectorAll(".links a")].map((link) => document.getElementById(link.hash.slice(1)));
    problem.hidden = !matches(problem) && !own.some((scenario) => scenario && matches(scenario));
  }
  const shown = scenarios.filter((scenario) => !scenario.hidden).length;
  const status = document.getElementById("matches");
  status.hidden = shown === scenarios.length;
  status.textContent = `Showing ${shown} of ${scenarios.length}.`;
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
