"use strict";
// Notes which code sends on which socket. NODE_OPTIONS loads it with --require.
const asyncHooks = require("async_hooks");
const channels = require("diagnostics_channel");
const fs = require("fs");
const http2 = require("http2");
const net = require("net");
const { fileURLToPath } = require("url");

const log = process.env.BROWNOUT_HOOK_LOG;
const origins = new WeakMap();
Error.stackTraceLimit = 100;

/** Its text is made only if it is read. */
function here() {
  const place = { origin: origins.get(asyncHooks.executionAsyncResource()) };
  Error.captureStackTrace(place);
  return place;
}

function ownFrames(place) {
  return String(place.stack).split("\n").flatMap((text) => {
    const [, name = "", where, line] = /^\s+at (?:async )?(?:(.*?) \()?((?:file:|\/).*):(\d+):\d+\)?$/.exec(text) ?? [];
    if (!where || where === __filename || where.includes("/node_modules/")) return [];
    return [where.startsWith("file:") ? fileURLToPath(where) : where, line, name];
  });
}

/** A library may send only after an await of its own. What came before the user's last frames is an earlier request's. */
function callers(place) {
  for (let steps = 0; place && steps < 200; place = place.origin, steps++) {
    const frames = ownFrames(place);
    if (frames.length > 0) return frames;
  }
  return [];
}

const note = (key, frames) => fs.appendFileSync(log, [key, ...frames].join("\t") + "\n");

function noteOnSocket(socket, frames) {
  const noteNow = () => socket.localPort && note(socket.localPort, frames);
  socket.connecting ? socket.prependOnceListener("connect", noteNow) : noteNow();
}

/** Calls `after` with what the method gives, and with its arguments. */
function follow(owner, name, after) {
  const original = owner[name];
  owner[name] = Object.defineProperties(function (...args) {
    const result = original.apply(this, args);
    after(result, ...args);
    return result;
  }, Object.getOwnPropertyDescriptors(original));
}

asyncHooks.createHook({ init: (id, type, trigger, resource) => origins.set(resource, here()) }).enable();

const fetches = new WeakMap();
channels.subscribe("undici:request:create", ({ request }) => fetches.set(request, callers(here())));
channels.subscribe("undici:client:sendHeaders", ({ request, socket }) => noteOnSocket(socket, fetches.get(request) ?? []));

for (const client of [require("http"), require("https")]) {
  for (const name of ["request", "get"]) {
    follow(client, name, (request) => {
      const frames = callers(here());
      request.prependOnceListener("socket", (socket) => noteOnSocket(socket, frames));
    });
  }
}

// Its requests share a socket, so they go by their path. Those that waited for it are all sent on behalf of the first.
follow(http2, "connect", (session) => follow(session, "request", (_, headers) => note(headers?.[":path"], ownFrames(here()))));

// So a call of grpc-js is noted when it is made.
follow(require.extensions, ".js", (_, module, file) => {
  const channel = file.endsWith("grpc-js/build/src/channel.js") && module.exports.ChannelImplementation;
  if (channel) follow(channel.prototype, "createCall", (_, method) => note(method, callers(here())));
});

// As a database's client does. One that writes later does so on behalf of its socket, and not of the query.
const write = net.Socket.prototype.write;
net.Socket.prototype.write = function (...args) {
  const frames = this._httpMessage || !(this.connecting || this.localPort) ? [] : ownFrames(here());
  if (frames.length > 0) noteOnSocket(this, frames);
  return write.apply(this, args);
};

require("module").syncBuiltinESMExports();
