// The sound client that the JavaScript programs share.
// Its policy: 4 attempts, waits of 0.4, 0.8 and 1.6 s times a factor from 0.5 to 1.5, 8 s for a whole reply,
// Retry-After obeyed (it gives up on more than 10 minutes), redirects followed within one origin if the method survives.
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };
export const DEFECT = process.argv[2] ?? '';

export class HttpError extends Error {
  constructor(message, { status = 0, transient = true, notBefore = 0 } = {}) {
    super(message);
    Object.assign(this, { status, transient, notBefore });
  }
}

function hintedTime(headers) {
  const hint = headers.get('retry-after');
  if (!hint) return Date.now() + (Number(headers.get('retry-after-ms')) || 0);
  if (/^[\d.]+$/.test(hint)) return Date.now() + hint * 1000;
  return Date.parse(hint.endsWith('GMT') ? hint : `${hint} GMT`) || 0;
}

function mayPass({ status, headers }) {
  const advice = headers.get('stripe-should-retry') ?? headers.get('x-should-retry');
  if (advice) return advice === 'true';
  return status >= 500 || [408, 409, 421, 425, 429].includes(status) || headers.has('retry-after');
}

async function exchange(url, { signal, ...init }) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(new Error('timed out')), 8000);
  signal?.addEventListener('abort', () => abort.abort(), { once: true });
  let response;
  try {
    response = await fetch(url, { ...init, redirect: 'manual', signal: abort.signal });
    return { status: response.status, headers: response.headers, bytes: Buffer.from(await response.arrayBuffer()) };
  } catch (error) {
    const notBefore = response ? hintedTime(response.headers) : 0;
    throw new HttpError(`${init.method} ${url.pathname}: ${error.cause?.code ?? error.message}`, { notBefore });
  } finally {
    clearTimeout(timer);
  }
}

/** One attempt. Resolves to a whole 2xx reply, or throws HttpError. */
export async function send(method, address, { json, body, headers = {}, signal } = {}) {
  if (json !== undefined) [body, headers] = [JSON.stringify(json), { 'content-type': 'application/json', ...headers }];
  let url = new URL(address);
  for (let hops = 0; ; hops++) {
    const reply = await exchange(url, { method, body, headers, signal });
    const { status } = reply;
    if (status >= 200 && status < 300) return reply;
    const follows = [307, 308].includes(status) || (method === 'GET' && [301, 302, 303].includes(status));
    const next = follows && reply.headers.has('location') && new URL(reply.headers.get('location'), url);
    if (!next || next.origin !== url.origin || hops === 5) {
      throw new HttpError(`${method} ${url.pathname}: HTTP ${status}`, { status, transient: mayPass(reply), notBefore: hintedTime(reply.headers) });
    }
    url = next;
  }
}

/** One attempt whose reply must be JSON that `valid` accepts. */
export async function sendJson(method, address, valid, options) {
  const { bytes } = await send(method, address, options);
  try {
    const value = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
    if (valid(value)) return value;
  } catch {
    // Reported below, like JSON of the wrong shape.
  }
  throw new HttpError(`${method} ${new URL(address).pathname}: unusable reply`);
}

export const hasId = (value) => typeof value.id === 'string' && value.id !== '';

export async function retry(attempt, { when = (error) => error.transient } = {}) {
  for (let n = 1; ; n++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof HttpError) || n === 4 || !when(error)) throw error;
      const hinted = Math.max(0, error.notBefore - Date.now());
      if (hinted > 600_000) throw error;
      const wait = hinted + 200 * 2 ** n * (0.5 + Math.random());
      console.error(`${new Date().toISOString()} WARN ${error.message}; attempt ${n + 1} in ${Math.round(wait)} ms`);
      await sleep(wait);
    }
  }
}

/** For `catch`: a 404 is an answer, and anything else is still an error. */
export function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

export const remove = (address) => retry(() => send('DELETE', address)).catch(unlessMissing);

export function main(program) {
  program().then((code) => process.exit(code ?? 0), (error) => {
    console.error(`fatal: ${error.message}`);
    process.exit(1);
  });
}
