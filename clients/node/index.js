// A live cogserve agent. The protocol is read from the .proto files of this repository.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const CALL_MS = 60_000;
const PATIENCE_MS = 30_000;

const { LiveService, CohortService } = grpc.loadPackageDefinition(
  protoLoader.loadSync(["cogserve_api/v1/live.proto", "cogserve_api/v1/cohort.proto"], {
    includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
    longs: Number,
    defaults: true,
  }),
).cogserve_api.v1;

export class Agent {
  #live;
  #cohorts;
  #metadata = new grpc.Metadata();
  #sequence = 0;
  #patience = 0; // a server that was never there is an error at once
  #queue = Promise.resolve();

  /** Make an agent, or find the one of that name again. `ca` is a PEM certificate, for TLS. */
  static async open(address, spec, { name = randomUUID(), seed, token = process.env.COGSERVE_TOKEN, ca } = {}) {
    const agent = new Agent();
    const credentials = ca ? grpc.credentials.createSsl(Buffer.from(ca)) : grpc.credentials.createInsecure();
    const options = { "grpc.enable_http_proxy": 0, "grpc.max_reconnect_backoff_ms": 1000 };
    agent.name = name;
    agent.#live = new LiveService(address, credentials, options);
    agent.#cohorts = new CohortService(address, credentials, options);
    if (token) agent.#metadata.set("authorization", `Bearer ${token}`);
    const opened = await agent.#call(agent.#live, "Open", { name, seed, spec: struct(spec) });
    agent.#sequence = opened.sequence;
    agent.#patience = PATIENCE_MS;
    agent.decision = opened.decisions;
    return agent;
  }

  /** One of the options, each a label or an object of attributes. */
  async choose(options, observation) {
    const described = typeof options[0] === "object";
    const reply = await this.#change("Choose", {
      ...(described ? { attributes: options.map(struct) } : { options: options.map(String) }),
      observation: observation && struct(observation),
    });
    this.decision = reply.decision;
    return options[reply.position];
  }

  /** Say what came of the latest choice, or revise an earlier `decision`. Gives the decision's id. */
  async respond(reward, { decision, position, terminated, truncated, skipped } = {}) {
    await this.#change("Respond", { result: { reward, decision, position, terminated, truncated, skipped } });
    return decision ?? this.decision;
  }

  /** Hang up, and leave the agent on its server. */
  disconnect() {
    for (const service of [this.#live, this.#cohorts]) service.getChannel().close();
  }

  /** Delete the agent, and hang up. */
  async close() {
    await this.#queue;
    await this.#call(this.#cohorts, "Close", { cohort: this.name });
    this.disconnect();
  }

  // Changes go one at a time, each under the next sequence number, so repeating one is safe.
  #change(method, request) {
    const answered = this.#queue.then(async () => {
      const reply = await this.#call(this.#live, method, { ...request, name: this.name, sequence: this.#sequence + 1 });
      this.#sequence += 1;
      return reply;
    });
    this.#queue = answered.catch(() => {});
    return answered;
  }

  async #call(service, method, request) {
    const giveUp = Date.now() + this.#patience;
    for (;;) {
      try {
        return await promisify(service[method]).call(service, request, this.#metadata, {
          deadline: Date.now() + CALL_MS,
        });
      } catch (error) {
        if (error.code !== grpc.status.UNAVAILABLE || Date.now() >= giveUp) throw error;
        await sleep(100);
      }
    }
  }
}

function struct(object) {
  const entries = Object.entries(object).filter(([, item]) => item !== undefined);
  return { fields: Object.fromEntries(entries.map(([key, item]) => [key, value(item)])) };
}

function value(item) {
  if (item === null) return { nullValue: 0 };
  if (Array.isArray(item)) return { listValue: { values: item.map(value) } };
  if (typeof item === "object") return { structValue: struct(item) };
  return { [{ number: "numberValue", string: "stringValue", boolean: "boolValue" }[typeof item]]: item };
}
