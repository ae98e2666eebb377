// Puts two labels on a card. It looks each up by name, and creates the one for which the answer is 404.
// any_error_is_missing: looks once, and takes any failure for "no such label".
// keyless: retries the creation without an idempotency key.
import { randomUUID } from 'node:crypto';
import { DEFECT, hasId, main, retry, send, sendJson, unlessMissing } from './http_client.mjs';

const BOARD = `${process.env.API_URL}/boards/ops`;

function find(name) {
  const look = () => sendJson('GET', `${BOARD}/labels/${encodeURIComponent(name)}`, hasId);
  return DEFECT === 'any_error_is_missing' ? look().catch(() => undefined) : retry(look).catch(unlessMissing);
}

async function create(name, color) {
  console.log(`no label "${name}" yet, creating it`);
  const headers = DEFECT === 'keyless' ? {} : { 'idempotency-key': randomUUID() };
  return retry(() => sendJson('POST', `${BOARD}/labels`, hasId, { json: { name, color }, headers }));
}

main(async () => {
  const ids = [];
  for (const [name, color] of [['bug', 'd73a4a'], ['needs-triage', 'fbca04']]) {
    const label = (await find(name)) ?? (await create(name, color));
    console.log(`${name} -> ${label.id}`);
    ids.push(label.id);
  }
  await retry(() => send('PUT', `${BOARD}/cards/918/labels`, { json: { ids } }));
  console.log(`card 918 has ${ids.length} labels`);
});
