// Submits an export, polls until it is done, and prints the CSV that its download link redirects to.
// If anything fails it deletes the job, by its key, so that it does not hold one of the account's slots.
// resubmit: a poll that fails in passing starts the export again as a new job.
// endless_poll: a failed poll counts as "still running", and there is no deadline.
import { randomUUID } from 'node:crypto';
import { DEFECT, HttpError, hasId, main, remove, retry, send, sendJson, sleep } from './http_client.mjs';

const EXPORTS = `${process.env.API_URL}/exports`;
const STATES = ['queued', 'running', 'done', 'failed'];

async function poll(id) {
  const look = () => sendJson('GET', `${EXPORTS}/${id}`, (job) => STATES.includes(job.state));
  if (DEFECT === 'resubmit') return look();
  return DEFECT === 'endless_poll' ? retry(look).catch(() => ({ state: 'running' })) : retry(look);
}

async function runJob(key) {
  const options = { json: { report: 'sales', month: '2025-03' }, headers: { 'idempotency-key': key } };
  const { id } = await retry(() => sendJson('POST', EXPORTS, hasId, options));
  const deadline = DEFECT === 'endless_poll' ? Infinity : Date.now() + 15 * 60_000;
  while (Date.now() < deadline) {
    await sleep(2000);
    const { state } = await poll(id);
    console.error(`export ${id} is ${state}`);
    if (state === 'done') return id;
    if (state === 'failed') throw new Error('the server could not make the export');
  }
  throw new Error('the export took too long');
}

async function download(id) {
  // Node's fetch takes a gzip stream that ends early for a whole one.
  const { headers, bytes } = await send('GET', `${EXPORTS}/${id}/download`, { headers: { 'accept-encoding': 'identity' } });
  if (!headers.get('content-type')?.startsWith('text/csv')) throw new HttpError('the download is not CSV');
  return bytes;
}

main(async () => {
  let key = randomUUID();
  try {
    const id = await (DEFECT === 'resubmit' ? retry(() => runJob((key = randomUUID()))) : runJob(key));
    process.stdout.write(await retry(() => download(id)));
  } catch (error) {
    await remove(`${EXPORTS}/${key}`).catch((cause) => console.error(`job ${key} may be left: ${cause.message}`));
    throw error;
  }
});
