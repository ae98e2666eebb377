// The page reads without this. It adds zoom, copying and the arrow keys, and opens what a link points into.
document.documentElement.classList.add("has-script");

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
  document.querySelector(".target")?.classList.remove("target");
  const target = document.getElementById(id);
  if (!target) return;
  target.classList.add("target");
  if (target.closest(".scenario, .problems > li")?.hidden) showOnly("", "");
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const exchange = target.closest(".exchange");
  if (!exchange) {
    target.scrollIntoView();
    return target.querySelector("summary, a")?.focus({ preventScroll: true });
  }
  for (const other of exchange.parentElement.children) other.open = other === exchange;
  markExchange(exchange);
  exchange.parentElement.scrollTop = exchange.offsetTop;
  exchange.closest(".run").querySelector(".timeline").scrollIntoView({ block: "nearest" });
  exchange.scrollIntoView({ block: "nearest" });
  exchange.firstElementChild.focus({ preventScroll: true });
}

function follow(link) {
  const id = link.getAttribute("href").slice(1);
  // Back is to lead to where the link is, wherever the reader was before.
  saveView(link.closest("[id]:not(a)")?.id ?? "");
  if (id !== readAddress().target) history.pushState(null, "", addressOf(id));
  reveal(id);
  saveView(id);
}

async function copy(button) {
  const command = button.closest("dd").querySelector("code");
  getSelection().selectAllChildren(command);
  // Where the clipboard is barred, as over plain HTTP, the selection is left for the keyboard.
  const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/** A long list is one stop for Tab, and the arrow keys move within it. */
function rove(list) {
  const items = [...list.querySelectorAll(list.dataset.roving)];
  const makeStop = (stop) => items.forEach((item) => (item.tabIndex = item === stop ? 0 : -1));
  makeStop(items[0]);
  list.addEventListener("focusin", (event) => items.includes(event.target) && makeStop(event.target));
  list.addEventListener("keydown", (event) => {
    const at = items.indexOf(event.target);
    const steps = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: items.length - 1 };
    if (at < 0 || event.altKey || event.metaKey || !items[steps[event.key]]) return;
    event.preventDefault();
    items[steps[event.key]].focus();
  });
}

function openAddress() {
  const { target } = readAddress();
  restoreView();
  reveal(target);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href^='#'], button, .exchange > summary, .scenario > summary");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (control.matches("[data-zoom]")) zoom(control.closest(".timeline"), Number(control.dataset.zoom));
  if (control.matches("[data-copy]")) copy(control);
  if (control.matches("[data-filter]")) {
    showOnly(control.dataset.filter, search.value);
    saveView();
  } else if (control.matches("summary")) {
    if (control.matches(".line")) markExchange(control.parentElement);
    // It opens only after this handler.
    setTimeout(() => saveView(control.parentElement.id || control.nextElementSibling.id));
  } else if (control.matches("a")) {
    event.preventDefault();
    follow(control);
  }
});
search?.addEventListener("input", () => {
  showOnly(chosenFilter(), search.value);
  saveView();
});
search?.addEventListener("keydown", (event) => event.key === "Enter" && reveal("scenarios"));
document.addEventListener("toggle", (event) => folds.has(event.target) && saveView(), true);
document.querySelectorAll("[data-roving]").forEach(rove);
addEventListener("hashchange", openAddress);
openAddress();
