import { $ } from "./dom.js";
import { record } from "./record.js";
import { watch } from "./watch.js";

const TITLES = { cartpole: "Balance the pole", iowa: "The card game", bandit: "The choice game" };

const setup = await (await fetch("/setup")).json();
document.title = $("title").textContent = setup.name ?? TITLES[setup.kind] ?? "Recorded play";
$("speed").value = setup.speed ?? 1;
$("speed").oninput = () => ($("speed-shown").textContent = `${Math.round(100 * $("speed").value)}%`);
$("speed").oninput();
(setup.mode === "record" ? record : watch)(setup);
