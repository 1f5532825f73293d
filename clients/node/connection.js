// Calls to one server, repeated while it is away or too busy. The protocol makes every repeat harmless.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const CALL_MS = 180_000;
const PATIENCE_MS = 30_000;
const CHANNEL = {
  "grpc.enable_http_proxy": 0,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.max_receive_message_length": 64 << 20,
  // A server whose machine or network has died closes no connection, so only a ping finds it out.
  "grpc.keepalive_time_ms": 10_000,
  "grpc.keepalive_timeout_ms": 5_000,
};
const AWAY = [grpc.status.UNAVAILABLE, grpc.status.DEADLINE_EXCEEDED, grpc.status.CANCELLED];

// A linked checkout has the repository's protocol. A packed copy has its own, which `npm run prepare` made.
const definitions = protoLoader.loadSync(["cogserve_api/v1/cohort.proto", "cogserve_api/v1/stored.proto"], {
  includeDirs: ["../../protos", "protos"].map((folder) => fileURLToPath(new URL(folder, import.meta.url))),
  longs: Number,
  defaults: true,
});
const methods = Object.assign({}, ...["Live", "Cohort", "Ibl"].map((name) => definition(`${name}Service`)));
const reached = new Set(); // a server that was never there is an error at once

export function definition(name) {
  return definitions[`cogserve_api.v1.${name}`];
}

export class Connection {
  #address;
  #settings;
  #client;
  #metadata = new grpc.Metadata();

  /** `ca` is a PEM certificate, for TLS. */
  constructor(address, { token = process.env.COGSERVE_TOKEN, ca = certificateInEnvironment() }) {
    const credentials = ca ? grpc.credentials.createSsl(Buffer.from(ca)) : grpc.credentials.createInsecure();
    this.#address = address;
    this.#settings = { token, ca };
    this.#client = new grpc.Client(address, credentials, CHANNEL);
    if (token) this.#metadata.set("authorization", `Bearer ${token}`);
  }

  /** Another to the same server, which can be closed on its own. */
  another() {
    return new Connection(this.#address, this.#settings);
  }

  async call(method, request) {
    const giveUp = Date.now() + PATIENCE_MS;
    for (let pause = 20, limit = CALL_MS; ; pause = Math.min(2 * pause, 1000), limit = PATIENCE_MS) {
      try {
        const reply = await this.#send(methods[method], request, Date.now() + limit);
        reached.add(this.#address);
        return reply;
      } catch (error) {
        const mayPass = isOverload(error) || (AWAY.includes(error.code) && reached.has(this.#address));
        if (!mayPass || Date.now() >= giveUp) throw error;
        await sleep(pause * Math.random());
      }
    }
  }

  close() {
    this.#client.close();
  }

  #send({ path, requestSerialize, responseDeserialize }, request, deadline) {
    return new Promise((resolve, reject) => {
      const settle = (error, reply) => (error ? reject(error) : resolve(reply));
      const codecs = [requestSerialize, responseDeserialize];
      this.#client.makeUnaryRequest(path, ...codecs, request, this.#metadata, { deadline }, settle);
    });
  }
}

// As opposed to a limit on the agents' size or number, which waiting would not mend.
function isOverload(error) {
  return error.code === grpc.status.RESOURCE_EXHAUSTED && error.details.includes("Concurrent RPC");
}

function certificateInEnvironment() {
  return process.env.COGSERVE_TLS_CA && readFileSync(process.env.COGSERVE_TLS_CA);
}
