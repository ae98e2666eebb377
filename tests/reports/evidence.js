// What the page shows of crashes, streams, files, searches and long runs.
import assert from "node:assert/strict";
import { brownout, inSight, withReport } from "./browsers.js";

const orders = "route.shop.order = { request = 'POST /orders', effect = true }\n";
const crash = `${orders}fault = { kind = 'crash', first = 1 }
subject = { restart = true, command = 'test -e $STATE_DIR/a && echo again || echo first; touch $STATE_DIR/a; curl -s -d a $SHOP_URL/orders' }`;
const stream = `upstream.upstream.proto = '${process.env.GRPC_TESTS}/shop.proto'
route.upstream.ListItems.events = [{ sku = 'kettle' }, { sku = 'teapot' }, { sku = 'saucer' }]
fault = { kind = 'stream_cut', after = 2, how = 'reset' }`;
const streamClient = `import sys; sys.path[0] = '${process.env.GRPC_TESTS}/clients'; from shop import Shop; list(Shop().ListItems(['a']))`;
const download = `route.shop.list = { request = 'GET /list', body = "kettle,20\\nteapot,25\\nsaucer,5\\ncup,4\\n" }
fault = { kind = 'truncate', first = 1 }
subject.command = 'curl -fs $SHOP_URL/list >>list.csv || curl -fs $SHOP_URL/list >>list.csv'`;
const doubling = `import os, urllib.request
for number in range(2000):
    for _ in range(2):
        try:
            urllib.request.urlopen(os.environ["SHOP_URL"] + "/orders", b"%d" % number)
            break
        except OSError:
            pass`;
const struck = Array.from({ length: 37 }, (_, number) => 50 * number + 7);
const hinted = "fault = { kind = 'status', status = 429, retry_after = '30s', first = 4 }\nsubject.command = 'until curl -fs $UPSTREAM_URL; do :; done'";
const twoSteps = "route.shop.item.request = 'GET /item'\nroute.shop.stock.request = 'GET /stock'\nsubject.command = 'curl -s -m 9 $SHOP_URL/item $SHOP_URL/stock'";

function writeReports() {
  brownout("crash", { "crash.toml": crash }, "run", "crash.toml");
  brownout("stream", { "stream.toml": stream }, "run", "stream.toml", "--", "/usr/bin/python3", "-B", "-c", streamClient);
  brownout("download", { "download.toml": download }, "run", "download.toml");
  const many = `${orders}reference = false\nfault = { kind = 'reset', commit = true, nth = [${struck}] }`;
  brownout("doubled", { "many.toml": many }, "run", "many.toml", "--", "python3", "-S", "-c", doubling);
  brownout("hinted", { "hinted.toml": hinted }, "run", "hinted.toml");
  brownout("grid", { "grid.toml": twoSteps }, "explore", "grid.toml", "--depth", "1");
}

async function runs() {
  await withReport("a kill and the new start are marked, and are no retry", "crash", {}, async (page) => {
    assert.deepEqual(await page.locator(".timeline .call text").allTextContents(), ["got SIGKILL", "started again, success"]);
    assert.match(await page.locator(".timeline .kill title").textContent(), /^SIGKILL at .*, started again at /);
    assert.deepEqual([await page.locator(".kill line").count(), await page.locator(".wait").count()], [2, 0]);
    assert.deepEqual((await page.locator(".output pre").allTextContents()).map((text) => text.slice(0, 5)), ["first", "again"]);
  });
  await withReport("a cut stream of gRPC has its messages up to the cut", "stream", {}, async (page) => {
    await page.locator(".exchange summary").click();
    const reply = await page.locator(".exchange pre").last().innerText();
    assert.match(reply, /application\/grpc[^]*"kettle".*\n.*"teapot".*\n\[cut here/);
    assert.doesNotMatch(reply, /saucer|event-stream/);
  });
  await withReport("a file that differs is shown beside the usual one", "download", {}, async (page) => {
    assert.match(await page.locator(".differing > p").innerText(), /^list.csv has/);
    const [usual, found] = await page.locator(".differing .source").evaluateAll((sides) => sides.map((side) => side.querySelector(".the-line").textContent));
    assert.deepEqual([usual, found], ["teapot,25", "teapot,kettle,20"]);
  });
  await withReport("each of 37 doubled writes in 2,000 is linked, and they are counted", "doubled", {}, async (page) => {
    assert.match(await page.locator(".ledger figcaption").innerText(), /37 doubled/);
    const links = page.locator(".ledger tr", { hasText: "doubled" }).locator("a[href]");
    assert.equal(await links.count(), 37);
    await links.last().click();
    assert.match(await page.locator(".exchange[open]").innerText(), new RegExp(`^#${struck.at(-1) + 1}\\s[^]*POST /orders[^]*200 OK`));
  });
  await withReport("the labels of several hints stand apart", "hinted", { viewport: { width: 360, height: 640 } }, async (page) => {
    const boxes = await page.locator(".hint text").evaluateAll((all) => all.map((label) => label.getBoundingClientRect().toJSON()));
    assert.equal(boxes.length, 4);
    boxes.slice(1).forEach((box, earlier) => assert.ok(box.left > boxes[earlier].right));
  });
}

async function grid() {
  await withReport("a red cell names its request and its fault", "grid", {}, async (page) => {
    const cell = page.locator(".grid tr", { hasText: "shop.stock" }).locator("td.fail").last();
    const fault = await page.locator(".grid thead th").nth(await cell.evaluate((own) => own.cellIndex)).innerText();
    assert.equal(await cell.innerText(), "✕");
    await cell.getByRole("link").click();
    const note = await page.locator(".cells li:visible").innerText();
    assert.ok(note.startsWith(`shop.stock: ${fault}.`), note);
    assert.match(note, /first when shop.stock .* as finding \d does/);
  });
  await withReport("on a phone, the grid's rows keep their names", "grid", { viewport: { width: 360, height: 640 } }, async (page) => {
    await page.locator("#grid").evaluate((frame) => (frame.scrollIntoView(), (frame.scrollLeft = frame.scrollWidth)));
    assert.ok(await page.locator("#grid").evaluate((frame) => frame.scrollLeft > 200));
    assert.ok(await inSight(page.locator(".grid tbody th").first()));
  });
}

export async function followTheEvidence() {
  writeReports();
  for (const part of [runs, grid]) await part();
}
