// A person plays. The server holds the task, and each step waits for its answer.
import { $, complain, element, showOnly, sleep } from "./dom.js";
import { ignoreRepeats } from "./presses.js";
import { STEP_MS, sceneFor } from "./scenes.js";

const INSTRUCTIONS = {
  cartpole: () =>
    "Keep the pole upright for as long as you can. Hold the ← or → key to push the cart. " +
    "To catch the pole, push towards the side it leans to.\n\n" +
    "A round ends when the pole leaves the shaded fan, or the cart leaves the platform. The longer you last, the higher your score.",
  iowa: (setup) =>
    `You will draw ${setup.maxSteps} cards, one at a time, from any of the decks. Every card wins you points, and some also lose you points.\n\n` +
    "Some decks are better than others. Switch between them whenever you like, and win as much as you can. Click a deck to draw from it.",
  bandit: (setup) =>
    `You will make ${setup.maxSteps} choices. Each time, click one of the options to see what it pays.\n\n` +
    "An option may pay differently from one time to the next. Win as many points as you can.",
};
const ARROWS = { ArrowLeft: "left", ArrowRight: "right" };
const LOST = "The connection was lost. Every finished trial is saved: enter the same code to carry on.";

export function record(setup) {
  const { practice, test } = setup.phases;
  const rounds = `There ${practice > 1 ? "are" : "is"} ${plural(practice, "practice round")}, then ${plural(test, "test round")}.`;
  const text = setup.instructions ?? INSTRUCTIONS[setup.kind](setup) + (practice ? `\n\n${rounds}` : "");
  for (const paragraph of text.split("\n\n")) element("p", paragraph, $("instructions"));
  showOnly("welcome");
  $("code").focus();
  ignoreRepeats();
  let joined = false;
  $("join").onsubmit = async (event) => {
    event.preventDefault();
    if (joined) return;
    joined = true;
    complain("");
    const line = new Line($("code").value.trim());
    try {
      await sitting(setup, line);
    } catch (error) {
      showOnly("welcome");
      complain(error.message);
    } finally {
      line.socket.close();
      joined = false;
    }
  };
}

async function sitting(setup, line) {
  let { view } = await line.next();
  const scene = sceneFor(setup);
  const play = setup.kind === "cartpole" ? balance : draw;
  showOnly("game", ...(setup.kind === "cartpole" && setup.adjustable_speed ? ["pace"] : []));
  while (view) view = await play(setup, scene, line, view);
  $("who").textContent = line.code;
  $("result").textContent = `Your last round: ${$("score").textContent.toLowerCase()}.`;
  showOnly("done");
}

// Each of these plays one episode, and gives the first view of the next.
async function balance(setup, scene, line, view) {
  $("stage").textContent = round(view);
  $("score").textContent = scene.score(0);
  $("message").textContent = "Press the space bar to start, then steer with ← and →.";
  scene.draw(view.observation);
  await spaceBar();
  $("message").textContent = "";
  $("speed").disabled = true;
  let steppedAt = performance.now();
  let due = steppedAt;
  let row;
  do {
    due = Math.max(due + STEP_MS / $("speed").value, performance.now());
    await sleep(due - performance.now());
    while (document.hidden) await sleep(200); // nobody is playing a hidden tab
    const [choice, since] = [keys.read(), steppedAt];
    steppedAt = performance.now(); // before the wait for the server, which the next step's time then includes
    ({ row, view } = await line.ask(choice, steppedAt - since));
    $("score").textContent = scene.score(row.step);
    if (!ended(row)) scene.draw(view.observation, choice);
  } while (!ended(row));
  $("speed").disabled = false;
  $("message").textContent = `${scene.end(row)} Press the space bar to go on.`;
  await spaceBar();
  return view;
}

async function draw(setup, scene, line, view) {
  let [row, total] = [undefined, view.total];
  const label = setup.phases.practice || view.episodes > 1 ? `${round(view)} · ` : "";
  $("message").textContent = "";
  do {
    $("stage").textContent = `${label}Choice ${view.steps + 1} of ${setup.maxSteps}`;
    $("score").textContent = scene.score(total);
    scene.draw(view.options, row);
    const shownAt = performance.now();
    const choice = await new Promise((resolve) => {
      for (const option of scene.options) option.button.onclick = () => resolve(option.label);
    });
    ({ row, view } = await line.ask(choice, performance.now() - shownAt));
    total += row.reward;
  } while (!ended(row));
  $("score").textContent = scene.score(total);
  scene.draw([], row);
  $("message").textContent = "That was the last choice of this round.";
  $("continue").hidden = false;
  await new Promise((resolve) => ($("continue").onclick = resolve));
  $("continue").hidden = true;
  return view;
}

class Line {
  constructor(code) {
    this.code = code;
    this.socket = new WebSocket(`ws://${location.host}/play?code=${encodeURIComponent(code)}`);
  }

  next() {
    return new Promise((resolve, reject) => {
      this.socket.onclose = () => reject(new Error(LOST));
      this.socket.onmessage = ({ data }) => {
        const reply = JSON.parse(data);
        if (reply.error) reject(new Error(reply.error));
        else resolve(reply);
      };
    });
  }

  ask(choice, milliseconds) {
    if (this.socket.readyState !== WebSocket.OPEN) throw new Error(LOST);
    const responseTime = milliseconds / 1000;
    this.socket.send(JSON.stringify({ choice, responseTime, speed: Number($("speed").value) }));
    return this.next();
  }
}

// Of two held keys the later counts, and a tap between two steps counts for the next.
const keys = {
  held: [],
  tapped: null,
  read() {
    const choice = this.held.at(-1) ?? this.tapped ?? "none";
    this.tapped = null;
    return choice;
  },
};
addEventListener("keydown", (event) => {
  const push = ARROWS[event.key];
  if (!push || $("game").hidden || $("track").hidden || document.activeElement === $("speed")) return;
  event.preventDefault();
  if (!keys.held.includes(push)) keys.held.push((keys.tapped = push));
});
addEventListener("keyup", (event) => (keys.held = keys.held.filter((push) => push !== ARROWS[event.key])));
addEventListener("blur", () => (keys.held = []));

function spaceBar() {
  return new Promise((resolve) => {
    onkeydown = (event) => {
      if (event.key !== " " || event.repeat) return;
      event.preventDefault();
      document.activeElement.blur();
      onkeydown = keys.tapped = null;
      resolve();
    };
  });
}

const ended = (row) => row.terminated || row.truncated;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const round = (view) => `${view.phase === "test" ? "Test" : "Practice"} round ${view.episode} of ${view.episodes}`;
