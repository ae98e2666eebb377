// Headless Chromium and Firefox, and what the tests ask of a page.
import assert from "node:assert/strict";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const browsers = {
  Chromium: await chromium.launch({
    executablePath: process.env.CHROMIUM,
    chromiumSandbox: process.getuid?.() !== 0, // Chromium cannot start its sandbox as root
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
           "--disable-component-update", "--disable-sync"],
  }),
  // The system's own Firefox, over WebDriver BiDi. Playwright after 1.64 needs a command that Firefox ESR lacks.
  Firefox: await firefox.launch({
    channel: "moz-firefox",
    executablePath: process.env.FIREFOX,
    // Back then loads the page anew, which is the harder case, and the only one that Playwright can follow.
    firefoxUserPrefs: { "browser.sessionhistory.max_total_viewers": 0 },
  }),
};

export const addressOf = (report) => pathToFileURL(`reports/${report}/index.html`).href;

/** Runs `steps` on a report in each browser, and fails on any console message, error, dialog or request. */
export async function withReport(title, report, { only, ...options }, steps) {
  for (const name of only ? [only] : Object.keys(browsers)) {
    await test(`${name}: ${title}`, async () => {
      const page = await browsers[name].newPage({ viewport: { width: 1200, height: 800 }, ...options });
      const trouble = [];
      page.on("console", (message) => trouble.push(message.text()));
      page.on("pageerror", (error) => trouble.push(error.message));
      page.on("request", (request) => /^(file:.*index\.html|data:,)/.test(request.url()) || trouble.push(request.url()));
      page.on("dialog", (dialog) => trouble.push("a dialog") && dialog.dismiss());
      await page.goto(addressOf(report));
      await steps(page);
      assert.deepEqual(trouble, []);
      await page.close();
    });
  }
}

export const closeBrowsers = () => Promise.all(Object.values(browsers).map((browser) => browser.close()));

export const unfoldAll = (page) =>
  page.locator("details").evaluateAll((all) => all.forEach((fold) => (fold.open = true)));
