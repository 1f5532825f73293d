// Plays back rows of a trial table.
import { $, complain, element, showOnly, sleep } from "./dom.js";
import { FEATURES, STEP_MS, sceneFor } from "./scenes.js";

const CARD_MS = 600;
let screening = 0; // counts up, so that a new one ends the one before

export function watch({ episodes, agents }) {
  const several = [...episodes, ...agents].some((each) => each.condition > 1);
  const who = (each) => `${several ? `Condition ${each.condition}, participant` : "Participant"} ${each.participant}`;
  const offer = (label, items, path, describe) => {
    if (!items.length) return;
    const group = element("optgroup", "", $("showing"));
    group.label = label;
    items.forEach((each, number) => (element("option", describe(each), group).value = `/${path}/${number}`));
  };
  offer("A trained agent plays a new episode", agents, "agents", (each) => `${who(each)}: the trained agent`);
  offer("Recorded episodes", episodes, "episodes", (each) => `${who(each)}: ${each.phase}, episode ${each.episode}`);
  showOnly("chooser", "pace");
  if (!$("showing").length) complain("Nothing has been recorded in this folder yet.");
  $("chooser").onsubmit = (event) => {
    event.preventDefault();
    complain("");
    screen($("showing").value, ++screening).catch((error) => complain(error.message));
  };
}

async function screen(path, number) {
  const byAgent = path.startsWith("/agents");
  showOnly("chooser", "game", "pace");
  $("message").textContent = byAgent ? "Training the agent again, as in its run…" : "";
  const { task, rows, error } = await (await fetch(path, { method: byAgent ? "POST" : "GET" })).json();
  if (error) throw new Error(error);
  if (number !== screening) return;
  const scene = sceneFor(task);
  const moving = task.kind === "cartpole";
  let [total, due] = [0, performance.now()];
  $("message").textContent = "";
  for (const row of rows) {
    total += row.reward;
    $("stage").textContent = `Step ${row.step} of ${rows.length}`;
    $("score").textContent = scene.score(moving ? row.step : total);
    if (moving) scene.draw(FEATURES.map((name) => row[name]), row.choice);
    else scene.draw(row.options.startsWith("[") ? JSON.parse(row.options) : task.actions, row);
    due += (moving ? STEP_MS : CARD_MS) / $("speed").value;
    await sleep(due - performance.now());
    if (number !== screening) return;
  }
  $("message").textContent = moving ? scene.end(rows.at(-1)) : "That was the last choice.";
}
