// Text only ever enters the page through `textContent`, so nobody's words become markup.
export const $ = (id) => document.getElementById(id);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 }).replace("-", "−");

export function element(tag, text, parent) {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

export function showOnly(...ids) {
  for (const id of ["welcome", "chooser", "game", "pace", "done"]) $(id).hidden = !ids.includes(id);
}

export function complain(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}
