// Moves money between two banks. Each entry is a PUT to a UUID that the client makes, and a DELETE reverses it.
// If either entry fails, it reverses every entry that it tried, the last first.
// id_per_attempt: makes the UUID inside the retry loop.
// late_journal: notes an entry only once it is confirmed, so one whose reply was lost is never reversed.
import { randomUUID } from 'node:crypto';
import { DEFECT, main, remove, retry, sendJson } from './http_client.mjs';

const transfer = { transfer_id: randomUUID(), amount: '320.00', currency: 'EUR', requested_at: new Date().toISOString() };
const journal = new Set();
const event = (msg, fields) => console.log(JSON.stringify({ time: Date.now(), msg, transfer: transfer.transfer_id, ...fields }));

async function book(entries) {
  const id = randomUUID();
  await retry(async () => {
    const url = `${entries}/${DEFECT === 'id_per_attempt' ? randomUUID() : id}`;
    if (DEFECT !== 'late_journal') journal.add(url);
    const entry = await sendJson('PUT', url, (reply) => reply.state === 'booked', { json: transfer });
    journal.add(url);
    event('entry booked', { account: entry.account, entry: entry.id });
  });
}

main(async () => {
  try {
    await book(`${process.env.SOURCE_URL}/accounts/DE-4410/debits`);
    await book(`${process.env.TARGET_URL}/accounts/FR-7725/credits`);
    event('transfer complete', { amount: transfer.amount });
  } catch (error) {
    for (const url of [...journal].reverse()) {
      await remove(url).then(() => event('entry reversed', { url }), (cause) => console.error(`reconcile ${url}: ${cause.message}`));
    }
    throw error;
  }
});
