// Headless Chromium and Firefox, and what the tests ask of a page.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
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

/** Writes these files into work/, and has the program write a report of that name. */
export function brownout(report, files, command, ...words) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(`work/${name}`), { recursive: true });
    fs.writeFileSync(`work/${name}`, text);
  }
  const done = spawnSync(process.env.BROWNOUT, [command, "--out", `../reports/${report}`, ...words], { cwd: "work" });
  assert.ok([0, 1].includes(done.status), `${done.stdout}${done.stderr}`);
}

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

export const inSight = (locator) =>
  locator.evaluate((element) => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top >= -1 && box.top < innerHeight && box.left >= 0 && box.left < innerWidth;
  });

export const unfoldAll = (page) =>
  page.locator("details").evaluateAll((all) => all.forEach((fold) => (fold.open = true)));
