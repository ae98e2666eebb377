// What a new user does with a report, on reports that the program writes here.
import assert from "node:assert/strict";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { addressOf, brownout, unfoldAll, withReport } from "./browsers.js";

const good = "route.shop.item.request = 'GET /items/teapot'\nstep.call = 'shop.item'\n";
const bad = (status) => `${good}fault = { kind = 'status', status = ${status} }\n`;
const described = "tags = ['payments']\ndescription = 'A card is declined'\n";

function writeReports() {
  const before = { "s/a/blip.toml": bad(503), "s/b/blip.toml": good, "s/c/blip.toml": bad(503) };
  brownout("before", before, "run", "s", "--save-baseline", "base.json");
  brownout("known", {}, "run", "s", "--baseline", "base.json");
  const after = { "s/b/blip.toml": described + bad(402), "s/c/blip.toml": good.replace("teapot", "kettle") };
  brownout("changed", after, "run", "s", "--baseline", "base.json");
  brownout("grown", { "s/0/first.toml": bad(500) }, "run", "s");
  const long = `${good}load.calls = 2000\nfault = { kind = 'status', status = 400, nth = 1873 }`;
  brownout("long", { "long.toml": long }, "run", "long.toml");
  const counting = "curl -s $UPSTREAM_URL; echo >>runs; ! wc -l <runs | grep -q '[23]'";
  brownout("repeated", { "six.toml": `repeat = 6\nsubject.command = "${counting}"` }, "run", "six.toml", "--files", "shared");
  const careless = "route.shop.item.request = 'GET /item'\nsubject.command = 'curl -s $SHOP_URL/item'";
  brownout("explored", { "careless.toml": careless }, "explore", "careless.toml", "--max-runs", "1");
  fs.renameSync("reports/explored", "reports/moved");
  const chatty = "load.calls = 150\nsubject.command = 'curl -s $UPSTREAM_URL; false'";
  brownout("chatty", { "chatty.toml": chatty }, "run", "chatty.toml");
}

const row = (page, folder) => page.locator(".scenario", { has: page.locator(".name", { hasText: `s/${folder}/` }) });
const filesShown = (page) => page.locator(".scenario:visible .name code").allInnerTexts();
const viewOf = async (page) => ({
  query: await page.getByRole("searchbox").inputValue(),
  filter: await page.locator("[aria-pressed=true]").getAttribute("data-filter"),
  shown: await filesShown(page),
  open: await page.locator(".scenario[open]:visible .name code").allInnerTexts(),
});

async function againstABaseline() {
  await withReport("problems come first, and each failure is marked and can be filtered", "changed", {}, async (page) => {
    assert.equal(await page.locator("h2").first().innerText(), "2 problems: 1 new, 1 known");
    assert.match(await page.locator(".problems li").first().innerText(), /came back[^]*Fix[^]*blip \(s\/b\/blip.toml\)/);
    for (const [state, folder] of Object.entries({ new: "b", known: "a", fixed: "c" })) {
      await page.getByRole("button", { name: new RegExp(`^${state}`) }).click();
      assert.deepEqual(await filesShown(page), [`s/${folder}/blip.toml`]);
      assert.equal(await row(page, folder).locator(".name .badge").innerText(), state);
      assert.equal(await row(page, folder).locator(".checks .badge").textContent(), state);
    }
  });
  await withReport("a gate that passes above a failure says why", "known", {}, async (page) => {
    assert.match(await page.locator(".verdict").innerText(), /Gate passed[^]*2 failed[^]*known from the baseline/);
  });
  await withReport("a link leads to the right one of three namesakes", "changed", {}, async (page) => {
    await page.locator(".changes li", { hasText: "fixed" }).getByRole("link", { name: "s/c/blip.toml" }).click();
    assert.equal(await page.locator(".scenario.target[open] .name code").innerText(), "s/c/blip.toml");
  });
}

async function addresses() {
  await withReport("the view survives a reload, a shared address and Back", "changed", {}, async (page) => {
    await page.getByRole("button", { name: /^fail/ }).click();
    await page.getByRole("searchbox").fill("503");
    await row(page, "a").locator("> summary").click();
    await page.waitForFunction(() => /closed=|open=/.test(location.hash));
    const view = await viewOf(page);
    assert.deepEqual(view.shown, ["s/a/blip.toml"]);
    const address = await page.evaluate(() => location.href);
    await page.reload();
    assert.deepEqual(await viewOf(page), view);

    await page.locator(".changes li", { hasText: "fixed" }).getByRole("link").click();
    assert.notDeepEqual(await viewOf(page), view);
    await page.evaluate(() => history.back());
    await row(page, "c").waitFor({ state: "hidden" });
    assert.deepEqual(await viewOf(page), view);

    await page.goto(addressOf("long"));
    await page.evaluate(() => void setTimeout(() => history.back()));
    await row(page, "a").waitFor();
    assert.deepEqual(await viewOf(page), view);

    await page.goto(addressOf("long"));
    await page.goto(address);
    assert.deepEqual(await viewOf(page), view);
  });
  await withReport("a link holds in a later report with more scenarios", "changed", {}, async (page) => {
    await page.goto(`${addressOf("grown")}#${await row(page, "c").getAttribute("id")}`);
    assert.equal(await page.locator(".scenario.target[open] .name code").innerText(), "s/c/blip.toml");
  });
  await withReport("a moved exploration links to the file of its finding", "moved", {}, async (page) => {
    const file = fileURLToPath(await page.locator(".findings a.file").evaluate((link) => link.href));
    assert.match(fs.readFileSync(file, "utf8"), /^# Found by brownout explore/);
  });
}

async function findingThings() {
  await withReport("search finds what the page shows", "changed", {}, async (page) => {
    for (const [query, folder] of [["#payments", "b"], ["card declined", "b"], ["402", "b"], ["/items/kettle", "c"]]) {
      await page.getByRole("searchbox").fill(query);
      assert.deepEqual(await filesShown(page), [`s/${folder}/blip.toml`], query);
    }
  });
  await withReport("late evidence keeps its text, and other requests say that they did not", "long", {}, async (page) => {
    await page.locator(".evidence-list a", { hasText: "#1873" }).first().click();
    assert.match(await page.locator(".exchange[open]").innerText(), /GET \/items\/teapot[^]*400 Bad Request/);
    await page.locator(".exchange summary", { hasText: "#1874" }).click();
    await page.locator(".exchange[open] .note", { hasText: "not kept" }).waitFor();
  });
  await withReport("the runs that failed are named and shown", "repeated", {}, async (page) => {
    assert.match(await page.locator(".problems").innerText(), /Run 2 ended in failure.*runs 2 and 3 of 6/);
    const marked = await page.locator(".run > summary", { has: page.locator(".badge.fail") }).allInnerTexts();
    assert.deepEqual(marked.map((text) => text.slice(0, 5)), ["Run 2", "Run 3"]);
  });
}

async function keyboardAndPhone() {
  await withReport("the keyboard reaches the command and the output in a few stops", "chatty", {}, async (page) => {
    const focusIs = (selector) => page.evaluate((wanted) => document.activeElement.matches(wanted), selector);
    let copied = false;
    for (let stops = 0; !(await focusIs(".output > summary")); ++stops) {
      assert.ok(stops < 16, "too many stops");
      await page.keyboard.press("Tab");
      if (await focusIs("[data-copy]")) {
        await page.keyboard.press("Enter");
        await page.locator("[data-copy]:focus", { hasText: /Copied|Selected/ }).waitFor();
        assert.match(await page.evaluate(() => String(getSelection())), /^brownout run chatty.toml/);
        copied = true;
      } else if (await focusIs(".exchange > summary")) {
        await page.keyboard.press("ArrowDown");
        assert.ok(await focusIs(".exchange:nth-child(2) > summary"));
      }
    }
    assert.ok(copied);
  });
  for (const report of ["changed", "everything"]) {
    await withReport(`a finger can hit every target of ${report}`, report, { viewport: { width: 360, height: 740 } }, async (page) => {
      await unfoldAll(page);
      if (report === "everything") await page.locator(".grid .fail a").click();
      const small = await page.locator("a[href]:not(.bar, [hidden]), button, summary, input").evaluateAll((all) =>
        all.filter((target) => target.getBoundingClientRect().height < 43.9).map((target) => target.outerHTML));
      assert.deepEqual(small, []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    });
  }
}

export async function tryAsNewcomer() {
  writeReports();
  for (const part of [againstABaseline, addresses, findingThings, keyboardAndPhone]) await part();
}
