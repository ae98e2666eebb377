// grpc-js with a service config. The arguments are the .proto file and the name of a variant.
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [proto, variant] = process.argv.slice(2);
const timeout = variant === "no_deadline" ? undefined : "20s";
const retryPolicy = { maxAttempts: 4, initialBackoff: "0.8s", backoffMultiplier: 1.5, maxBackoff: "10s", retryableStatusCodes: ["UNAVAILABLE", "ABORTED"] };
const hedgingPolicy = { maxAttempts: 5, hedgingDelay: "0.5s", nonFatalStatusCodes: ["UNAVAILABLE"] };
const methodConfig = [
  { name: [{ service: "shop.v1.Shop", method: "GetItem" }], timeout, ...(variant === "hedges" ? { hedgingPolicy } : { retryPolicy }) },
  { name: [{ service: "shop.v1.Shop" }], timeout },
];
const { Shop } = grpc.loadPackageDefinition(loader.loadSync(proto)).shop.v1;
const shop = new Shop(`${process.env.UPSTREAM_HOST}:${process.env.UPSTREAM_PORT}`, grpc.credentials.createInsecure(), {
  "grpc.service_config": JSON.stringify({ methodConfig }),
});
const call = (method, message) => promisify(shop[method]).call(shop, message);

try {
  console.log(await call("GetItem", { sku: "a7" }));
  await call("Charge", { orderRef: "o1" }).catch((error) => {
    if (variant !== "retries_write" || error.code !== grpc.status.DEADLINE_EXCEEDED) throw error;
    return call("Charge", { orderRef: "o1" });
  });
} catch (error) {
  console.error(grpc.status[error.code]);
  process.exit(1);
}
process.exit(0);
