// `backoff.mjs URL` asks four times, and waits 1 s, 8 s and 64 s in between.
import { setTimeout as sleep } from 'node:timers/promises';

for (const wait of [1, 8, 64, 0]) {
  const reply = await fetch(process.argv[2]);
  await reply.text();
  if (reply.ok) process.exit(0);
  await sleep(wait * 1000);
}
process.exit(1);
