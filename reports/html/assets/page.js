"use strict";
// The page reads without this. It adds filtering, search and zoom, and opens what a link points into.
document.documentElement.classList.add("has-script");

const scenarios = [...document.querySelectorAll(".scenario")];
const filters = [...document.querySelectorAll("[data-filter]")];
const search = document.querySelector("input[type=search]");

function applyFilter(verdict) {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.filter === verdict);
  for (const scenario of scenarios) {
    const text = `${scenario.querySelector(".name").textContent} ${scenario.dataset.search}`.toLowerCase();
    const wanted = !verdict || scenario.dataset.verdict === verdict;
    scenario.hidden = !wanted || !words.every((word) => text.includes(word));
  }
  const shown = scenarios.filter((scenario) => !scenario.hidden).length;
  document.getElementById("matches").textContent =
    shown === scenarios.length ? "" : `Showing ${shown} of ${scenarios.length}.`;
}

function zoom(timeline, factor) {
  const frame = timeline.querySelector(".scroll");
  const canvas = timeline.querySelector(".canvas");
  const centre = (frame.scrollLeft + frame.clientWidth / 2) / canvas.clientWidth;
  const width = Math.min(Math.max(canvas.clientWidth * factor, canvas.getAttribute("width")), 64000);
  canvas.style.width = `${width}px`;
  frame.scrollLeft = centre * canvas.clientWidth - frame.clientWidth / 2;
}

/** Marks an exchange on its timeline, and brings the mark into sight. */
function markExchange(exchange) {
  const run = exchange.closest(".run");
  run.querySelector(".selected")?.classList.remove("selected");
  const mark = run.querySelector(`.bar[href="#${exchange.lastElementChild.id}"]`);
  mark.classList.add("selected");
  const frame = mark.closest(".scroll");
  const left = mark.getBoundingClientRect().left - frame.getBoundingClientRect().left;
  if (left < 0 || left > frame.clientWidth - 40) frame.scrollLeft += left - frame.clientWidth / 2;
}

function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  if (target.closest(".scenario")?.hidden) {
    search.value = "";
    applyFilter("");
  }
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const exchange = target.closest(".exchange");
  if (!exchange) return target.scrollIntoView();
  for (const other of exchange.parentElement.children) other.open = other === exchange;
  markExchange(exchange);
  exchange.parentElement.scrollTop = exchange.offsetTop;
  exchange.closest(".run").querySelector(".timeline").scrollIntoView({ block: "nearest" });
  exchange.scrollIntoView({ block: "nearest" });
  exchange.firstElementChild.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href], button, .exchange > summary");
  if (!control) return;
  if (control.matches("[data-filter]")) applyFilter(control.dataset.filter);
  if (control.matches("[data-zoom]")) zoom(control.closest(".timeline"), Number(control.dataset.zoom));
  if (control.matches("summary")) markExchange(control.parentElement);
  // After the browser's own jump, and also when the address stays the same.
  if (control.matches("a")) setTimeout(() => reveal(control.getAttribute("href").slice(1)));
});
search?.addEventListener("input", () => applyFilter(document.querySelector("[aria-pressed=true]").dataset.filter));
addEventListener("hashchange", () => reveal(location.hash.slice(1)));
addEventListener("load", () => reveal(location.hash.slice(1)));
