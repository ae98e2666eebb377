// Finding one's way through the report of an audit, and through gates that know failures.
import assert from "node:assert/strict";
import { addressOf, brownout, inSight, withReport } from "./browsers.js";

const order = `import os, time, urllib.request
def send(path, body=None):
    for attempt in range(4):
        try:
            return urllib.request.urlopen(os.environ["UPSTREAM_URL"] + path, body).read()
        except OSError:
            time.sleep(2**attempt)
    raise SystemExit("the shop is down")
send("/items/teapot")
send("/orders", b"teapot")
`;
const limited = "fault = { kind = 'status', status = 429, retry_after = '20s', first = 1 }\nexpect.outcome = 'any'\n";
const hasty = ["--", "sh", "-c", "curl -fs $UPSTREAM_URL || { sleep 1; curl -fs $UPSTREAM_URL; }"];
const givesUp = ["--", "sh", "-c", "curl -fs $UPSTREAM_URL"];
const entry = (scenario, reason) => `[[accepted]]\nscenario = '${scenario}'\ncheck = 'retry_after'\nreason = '${reason}'\n`;

function writeReports() {
  brownout("audit", { "order.py": order }, "audit", "--", "python3", "-S", "order.py");
  const files = { "h/one.toml": limited, "h/two.toml": limited, "a.toml": entry("one", "a vendor") + entry("two", "next sprint") };
  brownout("accepted", files, "run", "h", "--accepted", "a.toml", "--save-baseline", "hasty.json", ...hasty);
  brownout("gave_up", {}, "run", "h", "--baseline", "hasty.json", ...givesUp);
  brownout("gave_up_accepted", {}, "run", "h", "--accepted", "a.toml", ...givesUp);
  brownout("hasty_audit", {}, "audit", "--save-accepted", "audit.toml", ...hasty);
  brownout("gave_up_audit", {}, "audit", "--accepted", "audit.toml", ...givesUp);
  const stale = Array.from({ length: 10 }, (_, number) => entry(`gone ${number}`, "stale")).join("");
  brownout("warned", { "stale.toml": stale }, "run", "h", "--accepted", "stale.toml", ...hasty);
}

const namesShown = (page) => page.locator(".scenario:visible .name b").allInnerTexts();

async function overview() {
  await withReport("an audit opens on its program, its date, the search and numbered problems", "audit", {}, async (page) => {
    assert.match(await page.locator("header").innerText(), /python3 -S order.py\s+\d{4}-\d\d-\d\d/);
    const first = page.locator(".problems > li").first();
    assert.match(await first.innerText(), /^1\s+Orders twice when a reply is lost\s+order.py:10[^]*POST \/orders[^]*brownout audit --filter/);
    assert.equal(await first.locator(".the-line").innerText(), 'send("/orders", b"teapot")');
    assert.match(await first.locator(".code").innerText(), /Also through order.py:5 in send/);
    for (const part of [page.getByRole("searchbox"), first.locator(".the-line"), first.locator(".command")]) assert.ok(await inSight(part));
    const facts = await page.locator(".problems h3 .muted").allInnerTexts();
    assert.deepEqual(facts.map((text) => /defect|policy/.exec(text)[0]), ["defect", "defect", "policy", "policy", "policy"]);
  });
  await withReport("search passes over the stock advice, and takes a phrase", "audit", {}, async (page) => {
    assert.match(await page.locator(".scenarios").textContent(), /charges/);
    await page.getByRole("searchbox").fill("charge");
    assert.deepEqual(await namesShown(page), []);
    for (const query of ['"its reply is lost"', "“Its reply  is lost”"]) {
      await page.getByRole("searchbox").fill(query);
      assert.deepEqual(await namesShown(page), ["A write commits and its reply is lost"]);
    }
    assert.deepEqual(await page.locator(".problems > li:visible .title").allInnerTexts(), ["Orders twice when a reply is lost"]);
    assert.ok(await inSight(page.getByText(/^Showing 1 of/)));
  });
  await withReport("on a phone, ten warnings leave the verdict and the scores in sight", "warned", { viewport: { width: 360, height: 640 } }, async (page) => {
    for (const part of ["h1", ".scores > :last-child dd"]) assert.ok(await inSight(page.locator(part)));
    await page.getByText("10 warnings").click();
    assert.equal(await page.locator(".warning li:visible").count(), 10);
  });
}

async function addresses() {
  await withReport("the address of an opened row leads to that row", "audit", {}, async (page) => {
    const row = page.locator(".scenario").nth(40);
    await row.locator("> summary").click();
    const id = await row.getAttribute("id");
    await page.waitForFunction((wanted) => location.hash.startsWith(`#${wanted}`), id);
    const address = await page.evaluate(() => location.href);
    await page.goto(addressOf("warned"));
    await page.goto(address);
    assert.ok((await inSight(row.locator("> summary"))) && (await row.locator(".body").isVisible()));
  });
  await withReport("Back leads to the problems, after two links too", "audit", {}, async (page) => {
    for (const problem of ["p1", "p4"]) await page.locator(`#${problem} .links > a`).click();
    for (const problem of ["p4", "p1"]) {
      assert.ok(!(await inSight(page.locator(`#${problem}`))));
      await page.evaluate(() => history.back());
      await page.locator(`#${problem}.target`).waitFor();
      assert.ok(await inSight(page.locator(`#${problem}`)));
    }
  });
}

async function knownFailures() {
  for (const report of ["gave_up", "gave_up_accepted", "gave_up_audit"]) {
    await withReport(`to give up is a fix for retry_after in ${report}`, report, {}, async (page) => {
      await page.getByRole("button", { name: /^fixed/ }).click();
      const names = await namesShown(page);
      report === "gave_up_audit" ? assert.ok(names.includes("429 with Retry-After of 5 seconds")) : assert.deepEqual(names, ["one", "two"]);
      assert.ok(!names.includes("One 500"));
    });
  }
  await withReport("a problem that is accepted twice has both reasons", "accepted", {}, async (page) => {
    assert.match(await page.locator(".problems h3").innerText(), /accepted: a vendor · accepted: next sprint/);
  });
}

export async function readAnAudit() {
  writeReports();
  for (const part of [overview, addresses, knownFailures]) await part();
}
