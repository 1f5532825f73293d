// A study's progress and files. The token is kept in this page's memory alone.
import { $, complain, element, showOnly } from "./dom.js";

const REFRESH_MS = 5000;
const MOST_LISTED = 200;
const STATUSES = ["finished", "playing", "away", "left"];
let [token, study, latest] = [];
let isBehind = false; // whether the last refresh failed

showOnly("gate");
$("gate").onsubmit = withComplaints(async (event) => {
  event.preventDefault();
  token = $("token").value.trim();
  await refresh();
  $("token").value = "";
  showOnly("progress");
});
$("search").oninput = listPeople;
setInterval(keepUp, REFRESH_MS);

// It takes back only its own complaint, so that one about a download or a release stays to be read.
async function keepUp() {
  if ($("progress").hidden) return;
  try {
    await refresh();
    if (isBehind) complain("");
    isBehind = false;
  } catch (error) {
    complain(error.message);
    isBehind = true;
  }
}

// A handler that shows why it failed.
function withComplaints(act) {
  return (event) => act(event).then(() => complain(""), (error) => complain(error.message));
}

async function ask(path, settings) {
  const response = await fetch(`researcher/${path}`, { ...settings, headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

async function refresh() {
  const text = await (await ask("progress")).text();
  if (text === latest) return;
  study = JSON.parse((latest = text));
  document.title = $("title").textContent = study.name ? `${study.name}: progress` : "Progress";
  $("conditions").replaceChildren();
  study.conditions.forEach((name, place) => {
    const own = study.participants.filter((person) => person.condition === place + 1);
    addRow($("conditions"), [name || "Everybody", ...STATUSES.map((status) => own.filter((person) => person.status === status).length)]);
  });
  if ($("files").children.length !== study.files.length) {
    $("files").replaceChildren();
    for (const name of study.files) element("button.secondary", $("files"), name).onclick = withComplaints(() => download(name));
  }
  listPeople();
}

function listPeople() {
  const sought = $("search").value.trim().toLowerCase();
  const found = study.participants.filter((person) => `${person.participant} ${person.completion_code ?? ""}`.toLowerCase().includes(sought));
  $("participants").replaceChildren();
  for (const person of found.slice(-MOST_LISTED).reverse()) {
    const joined = person.joined_at && new Date(person.joined_at).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
    const cells = [person.participant, person.status, person.condition_name, `${person.episodes} of ${person.of}`, person.steps, joined, person.completion_code, ""];
    const row = addRow($("participants"), cells);
    row.cells[1].className = person.status;
    if (person.browser) {
      const button = element("button.link", row.lastChild, "Release");
      button.title = "Let the next browser that brings this id carry on";
      button.onclick = withComplaints(() => ask("release", { method: "POST", body: JSON.stringify({ code: person.participant }) }).then(refresh));
    }
  }
  $("more").textContent = found.length > MOST_LISTED ? `These are the latest ${MOST_LISTED} of ${found.length}.` : found.length ? "" : "Nobody yet.";
}

function addRow(body, cells) {
  const row = element("tr", body);
  for (const text of cells) element("td", row, text ?? "");
  return row;
}

async function download(name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await ask(`files/${name}`)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
