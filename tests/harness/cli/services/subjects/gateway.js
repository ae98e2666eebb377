// gateway.js FORM: passes a call on to its upstream, through four slots.
const form = process.argv[2];
const waiting = [];
let busy = 0;
const server = require('http').createServer(async (request, reply) => {
  if (busy < 4) busy++;
  else if (form === 'queues') await new Promise((go) => waiting.push(go));
  else return reply.writeHead(503).end();
  const stop = new AbortController();
  if (form === 'cancels') reply.on('close', () => stop.abort());
  const limit = form === 'waits' ? 0 : setTimeout(() => stop.abort(), 5000);
  const status = await fetch(process.env.UPSTREAM_URL + request.url, { signal: stop.signal }).then((answer) => answer.text().then(() => answer.status), () => 504);
  clearTimeout(limit);
  reply.writeHead(status, { connection: 'close' }).end();
  if (waiting.length) waiting.shift()();
  else busy--;
}).listen(process.env.PORT, '127.0.0.1');
if (form === 'drains') process.on('SIGTERM', () => server.close(() => process.exit(0)));
