// How the tasks look, the same whether somebody is playing or watching.
import { $, amount, element } from "./dom.js";

export const STEP_MS = 20;
export const FEATURES = ["x", "velocity", "angle", "angular_velocity"];

export function sceneFor(task) {
  $("track").hidden = task.kind !== "cartpole";
  $("cards").hidden = task.kind === "cartpole";
  return task.kind === "cartpole" ? new Track(task) : new Cards(task);
}

class Track {
  constructor(task) {
    this.reach = task.reach;
  }

  score(steps) {
    return `Score ${(steps / 1000).toFixed(3)}`;
  }

  draw([x, , angle], push = "none") {
    const { width, height } = $("track");
    const pen = $("track").getContext("2d");
    const [edge, ground, pole] = [0.42 * width, 0.8 * height, 0.56 * height];
    const box = (colour, ...shape) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.roundRect(...shape);
      pen.fill();
    };
    pen.reset();
    pen.translate(width / 2, ground);
    box("#566170", -edge, 0, 2 * edge, 14, 7);
    for (const end of [-edge, edge]) box("#d55e00", end - 7, -14, 14, 42, 7);

    pen.translate((x / this.reach.x) * edge, -74);
    pen.fillStyle = "#0072b214"; // the angles at which the pole still stands
    pen.beginPath();
    pen.moveTo(0, 0);
    pen.arc(0, 0, pole, -Math.PI / 2 - this.reach.angle, -Math.PI / 2 + this.reach.angle);
    pen.fill();
    box("#0072b2", -80, -4, 160, 56, 12);
    for (const axle of [-46, 46]) box("#1c2430", axle - 17, 40, 34, 34, 17);
    if (push !== "none") {
      const side = push === "left" ? -1 : 1;
      pen.beginPath();
      for (const [along, across] of [[100, 4], [134, 24], [100, 44]]) pen.lineTo(side * along, across);
      pen.fill();
    }
    pen.rotate(angle);
    box(Math.abs(angle) > this.reach.angle ? "#d55e00" : "#e69f00", -10, -pole, 20, pole + 10, 10);
    box("#1c2430", -7, -7, 14, 14, 7);
  }

  // Draws where a row left the cart, if it ended the episode, and says how.
  end(row) {
    this.draw(FEATURES.map((name) => row[`final_${name}`] ?? row[name]));
    if (row.truncated) return "Time is up, and the pole is still standing!";
    return Math.abs(row.final_x) > this.reach.x ? "The cart left the platform." : "The pole fell.";
  }
}

class Cards {
  constructor(task) {
    $("cards").replaceChildren();
    this.options = task.actions.map((label) => {
      const holder = element("div", "", $("cards"));
      holder.className = "option";
      return { label, holder, button: element("button", label, holder), output: element("output", "", holder) };
    });
  }

  score(total) {
    return `Points ${amount(total)}`;
  }

  draw(open, row = {}) {
    for (const { label, holder, button, output } of this.options) {
      const chosen = label === row.choice;
      const forgone = row[`payoff_${label}`];
      button.disabled = !open.includes(label);
      holder.classList.toggle("chosen", chosen);
      output.textContent = chosen ? outcome(row) : forgone === undefined ? "" : `Would have paid ${amount(forgone)}`;
    }
  }
}

function outcome({ win, loss, reward }) {
  if (win === undefined) return `${reward < 0 ? "Lost" : "Won"} ${amount(Math.abs(reward))}`;
  return `Won ${amount(win)}` + (loss ? `\nLost ${amount(-loss)}` : "");
}
