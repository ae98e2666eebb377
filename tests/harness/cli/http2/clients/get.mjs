// Gets each path at once over one HTTP/2 connection, and prints how each ended.
import http2 from "node:http2";

const session = http2.connect(process.env.UPSTREAM_URL).on("error", () => {});
const get = (path) =>
  new Promise((done) => {
    const stream = session.request({ ":path": path });
    let status, body = "", error, late = false;
    const timer = setTimeout(() => ((late = true), stream.close(http2.constants.NGHTTP2_CANCEL), done("timeout")), 10_000);
    stream.on("response", (headers) => (status = headers[":status"]));
    stream.on("data", (piece) => (body += piece));
    stream.on("error", (cause) => (error = cause));
    stream.on("close", () => {
      clearTimeout(timer);
      if (late) return;
      if (stream.rstCode === http2.constants.NGHTTP2_REFUSED_STREAM) return done("refused");
      if (error || stream.rstCode || !status) return done("broken");
      try {
        JSON.parse(body);
        done(String(status));
      } catch {
        done("bad json");
      }
    });
  });
const paths = process.argv.slice(2);
console.log((await Promise.all(paths.map(get))).join(", "));
process.exit(0);
