// An IBL agent chooses between a sure 3 and a 4 that fails every fifth trial.
// Usage: node example.js HOST:PORT
import { Agent } from "./index.js";

const agent = await Agent.open(process.argv[2] ?? "127.0.0.1:50052", { kind: "ibl", default_utility: 5 }, { seed: 1 });
for (let trial = 1; trial <= 20; trial++) {
  const choice = await agent.choose(["safe", "risky"]);
  const reward = choice === "safe" ? 3 : trial % 5 === 0 ? 0 : 4;
  await agent.respond(reward);
  console.log(trial, choice, reward);
}
await agent.close();
