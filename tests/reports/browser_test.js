// Opens reports in real browsers. run_browser_test writes them under reports/ first.
import assert from "node:assert/strict";
import { closeBrowsers, inSight, unfoldAll, withReport } from "./browsers.js";
import { followTheEvidence } from "./evidence.js";
import { readAnAudit } from "./audit.js";
import { tryAsNewcomer } from "./newcomer.js";

const verdictsShown = (page) =>
  page.locator(".scenario:visible").evaluateAll((all) => all.map((scenario) => scenario.dataset.verdict));

await withReport("filters and searches", "real", {}, async (page) => {
  assert.equal(await page.locator("h1").innerText(), "Gate failed");
  assert.equal(await page.locator("[data-verdict=pass][open]").count(), 0);
  const all = await verdictsShown(page);
  await page.getByRole("button", { name: /^fail/ }).click();
  assert.deepEqual(await verdictsShown(page), ["fail", "fail"]);
  await page.getByRole("searchbox").fill("RETRY_after");
  assert.deepEqual(await verdictsShown(page), ["fail"]);
  assert.equal(await page.getByRole("status").innerText(), `Showing 1 of ${all.length}.`);
  await page.getByRole("button", { name: /^all/ }).click();
  await page.getByRole("searchbox").fill("");
  assert.deepEqual(await verdictsShown(page), all);
});

await withReport("follows evidence to its exchange by keyboard, and zooms", "real", {}, async (page) => {
  const scenario = page.locator(".scenario[data-search*=retry_after]");
  await scenario.locator(".evidence-list a").first().press("Enter");
  const mark = scenario.locator(".bar.selected");
  await mark.waitFor();
  const exchange = scenario.locator(".exchange[open]");
  assert.match(await exchange.innerText(), /User-Agent: curl[^]*429 Too Many Requests[^]*Retry-After: 20/);
  assert.match(await mark.textContent(), /429/);
  assert.ok((await inSight(mark)) && (await inSight(exchange)));

  await scenario.locator("a.bar").last().click();
  await exchange.locator(".answer", { hasText: "200" }).waitFor();

  const width = async () => (await scenario.locator(".canvas").boundingBox()).width;
  const fitted = await width();
  await scenario.getByRole("button", { name: "Zoom in" }).click();
  assert.equal(await width(), 2 * fitted);
  await scenario.getByRole("button", { name: "Zoom out" }).click();
  assert.equal(await width(), fitted);
});

await withReport("the ledger leads to the write that was left behind", "real", {}, async (page) => {
  await page.locator(".ledger tr", { hasText: "orphaned" }).getByRole("link").click();
  await page.locator(".bar.selected").waitFor();
  assert.match(await page.locator(".exchange[open] summary").innerText(), /POST cars\/rentals\s+reset\s+committed/);
});

await withReport("a finding leads to its scenario, even if that is filtered out", "everything", {}, async (page) => {
  await page.getByRole("button", { name: /^pass/ }).click();
  await page.locator(".grid .fail a").click();
  await page.locator(".cells .target a").click();
  await page.locator(".findings .target a[href]").click();
  await page.locator(".scenario.target .ledger").getByText("orphaned", { exact: true }).waitFor();
});

await withReport("reads without JavaScript", "real", { only: "Chromium", javaScriptEnabled: false }, async (page) => {
  assert.equal(await page.locator("button:visible, input:visible").count(), 0);
  const scenario = page.locator(".scenario[data-search*=retry_after]");
  assert.ok(await scenario.locator(".timeline").isVisible());
  await scenario.locator(".evidence-list a").first().click();
  await scenario.getByText("429 Too Many Requests").waitFor();
});

const phone = { only: "Chromium", viewport: { width: 360, height: 740 }, colorScheme: "dark" };

await withReport("is dark on request, and fits a narrow screen", "everything", phone, async (page) => {
  await unfoldAll(page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
  const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.ok(background.match(/\d+/g).every((channel) => channel < 64), background);
});

await withReport("hostile text stays text", "hostile", {}, async (page) => {
  await unfoldAll(page);
  assert.equal(await page.locator("script").count(), 1);
  assert.equal(await page.locator("img, [onfocus], [onerror], a[href]:not([href^='#'], .file)").count(), 0);
  assert.equal(await page.locator("a.file").evaluate((link) => link.protocol), "file:");
  assert.match(await page.locator(".name").first().innerText(), /<script>alert\(1\)<\/script>/);
});

await tryAsNewcomer();
await readAnAudit();
await followTheEvidence();
await closeBrowsers();
