// node games.mjs agent|echo HOST:PORT GAMES TRIALS: plays them, or makes as many bare calls. Prints its CPU seconds.
import { createRequire } from "node:module";

import { Agent } from "../../clients/node/index.js";

const grpc = createRequire(new URL("../../clients/node/", import.meta.url))("@grpc/grpc-js");
const [kind, address, games, trials] = process.argv.slice(2);

async function agent() {
  const player = await Agent.open(address, { kind: "ibl", default_utility: 5 });
  for (let trial = 0; trial < trials; trial++) {
    const choice = await player.choose(["safe", "risky"]);
    await player.respond(choice === "safe" ? 3 : 4 * (Math.random() < 0.8));
  }
  await player.close();
}

async function echo() {
  const client = new grpc.Client(address, grpc.credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  const same = (bytes) => bytes;
  for (let call = 0; call < 2 * trials + 2; call++) {
    await new Promise((resolve, reject) => {
      client.makeUnaryRequest("/Bare/Echo", same, same, Buffer.alloc(40), (error) => (error ? reject(error) : resolve()));
    });
  }
  client.close();
}

const before = process.cpuUsage();
for (let game = 0; game < games; game++) await { agent, echo }[kind]();
const { user, system } = process.cpuUsage(before);
console.log((user + system) / 1e6);
