// Asks three warehouses for their stock at once and prints the total. A read that is slow gets a second one beside it.
// settled: adds up whichever warehouses answered.
// eager_hedge: also sends the second read at once when the first one fails, whatever the server said.
import { DEFECT, main, retry, sendJson, sleep } from './http_client.mjs';

const HEDGE_AFTER = 2000;

async function hedged(url) {
  const over = new AbortController();
  const read = () => sendJson('GET', url, (stock) => Number.isInteger(stock.units), { signal: over.signal });
  const first = read();
  const settled = first.then(() => false, () => DEFECT === 'eager_hedge');
  try {
    if (!(await Promise.race([settled, sleep(HEDGE_AFTER, true, { signal: over.signal })]))) return await first;
    console.error(`hedging ${new URL(url).pathname}`);
    return await Promise.any([first, read()]).catch(({ errors }) => {
      throw errors.find((error) => !error.transient) ?? errors.sort((a, b) => b.notBefore - a.notBefore)[0];
    });
  } finally {
    over.abort();
  }
}

async function unitsIn(warehouse) {
  const start = performance.now();
  const { units } = await retry(() => hedged(`${process.env.API_URL}/warehouses/${warehouse}/stock?sku=KT-204`));
  console.log(`${warehouse}: ${units} units (${Math.round(performance.now() - start)} ms)`);
  return units;
}

main(async () => {
  const reads = ['leeds', 'lyon', 'turin'].map(unitsIn);
  const counts = await Promise.all(DEFECT === 'settled' ? reads.map((read) => read.catch(() => 0)) : reads);
  console.log(`KT-204: ${counts.reduce((sum, units) => sum + units)} units in all`);
});
