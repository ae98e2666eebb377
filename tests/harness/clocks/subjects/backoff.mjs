// `backoff.mjs URL` asks four times, and waits 1 s, 8 s and 64 s in between.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

// The first reply compiles the parser, on any clock. This keeps that out of the first gap.
const own = createServer((_, reply) => reply.end('{}')).listen(0, '127.0.0.1');
await once(own, 'listening');
await (await fetch(`http://127.0.0.1:${own.address().port}`)).text();
own.close();

for (const wait of [1, 8, 64, 0]) {
  const reply = await fetch(process.argv[2]);
  await reply.text();
  if (reply.ok) process.exit(0);
  await sleep(wait * 1000);
}
process.exit(1);
