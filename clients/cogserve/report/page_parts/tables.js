// Tables sort, filter, and fold where they would not fit. Without this script they are simply whole.

const ROWS_AT_FIRST = 15;
const LONG_CELL = 16;
const LEADING_NUMBER = /^(?:(under|over) )?([-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)(?=$|[ %])/;
const BESIDE = { under: 1 - 1e-9, over: 1 + 1e-9 };
// A comma divides a filter's terms, unless it is within brackets or groups a number's thousands.
const BETWEEN_TERMS = /,(?![^[{]*[\]}])(?!(?<=\d,)\d{3}\b)/;
const byWords = new Intl.Collator("en", { numeric: true }).compare;
const counted = (count) => count.toLocaleString("en");

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// NaN for words. A bound, such as "under 0.1%", lies just beside its number.
function numberIn(text) {
  if (/^-?inf$/.test(text)) return Number(text.replace("inf", "Infinity"));
  const [, bound, digits] = text.match(LEADING_NUMBER) ?? [];
  return Number(digits?.replaceAll(",", "")) * (BESIDE[bound] ?? 1);
}

// Numbers come before words, and blanks come last, whichever way the column runs.
function inOrder(one, other, way) {
  const [first, second] = [one, other].map(numberIn);
  if (!one || !other) return !one - !other;
  if (isNaN(first) !== isNaN(second)) return isNaN(first) - isNaN(second);
  return way * (first - second || byWords(one, other));
}

function enliven(holder) {
  const table = holder.querySelector("table");
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  headers.forEach((header, column) => {
    const cells = rows.map((row) => row.cells[column]);
    const long = cells.some((cell) => cell.textContent.length > LONG_CELL && !cell.querySelector("i"));
    const parts = header.textContent.split(/(?<=[_.])/); // a name may break after any of these
    header.replaceChildren(...parts.flatMap((part) => [make("wbr"), part]).slice(1));
    for (const cell of cells) {
      Object.assign(cell.dataset, { column: header.textContent, label: parts.join("\u200b") });
      cell.classList.toggle("long", long);
    }
  });
  const refresh = rows.length > ROWS_AT_FIRST ? addFilter(holder, rows) : () => {};
  if (rows.length > 2) headers.forEach((header, column) => addSorting(header, column, rows, refresh));
}

function addSorting(header, column, rows, refresh) {
  const onclick = () => {
    const way = header.ariaSort === "ascending" ? -1 : 1;
    for (const each of header.parentNode.cells) each.ariaSort = null;
    header.ariaSort = way > 0 ? "ascending" : "descending";
    rows.sort((one, other) => inOrder(one.cells[column].textContent, other.cells[column].textContent, way));
    rows[0].parentNode.append(...rows);
    refresh();
  };
  header.replaceChildren(make("button", { onclick, title: "Sort by this column" }, ...header.childNodes));
}

// A row stays if it has every term. `column=value` asks for a whole cell.
function matches(row, terms) {
  const cells = [...row.cells].map((cell) => [cell.dataset.column.toLowerCase(), cell.textContent.toLowerCase()]);
  return terms.every((term) => {
    const whole = term.replace(/\s*=\s*/, "=");
    return cells.some(([column, text]) => text.includes(term) || `${column}=${text}` === whole);
  });
}

function addFilter(holder, rows) {
  let most = rows.length > 2 * ROWS_AT_FIRST ? ROWS_AT_FIRST : Infinity;
  const short = rows[0].querySelector("td:not(.long, :empty, :has(i))") ?? rows[0].cells[0];
  const example = `${short.dataset.column}=${short.textContent}`;
  const filter = make("input", { type: "search", size: 34, placeholder: `any text, or ${example}` });
  const [matching, first] = [make("span"), make("span", { className: "showing-first" })];
  const more = make("button", {}, "Show all");

  function refresh() {
    const terms = filter.value.toLowerCase().split(BETWEEN_TERMS).map((term) => term.trim()).filter(Boolean);
    let kept = 0;
    for (const row of rows) {
      row.hidden = terms.length > 0 && !matches(row, terms);
      row.classList.toggle("beyond", !row.hidden && ++kept > most);
    }
    const source = holder.dataset.source ? `, as in ${holder.dataset.source}` : "";
    matching.textContent = terms.length
      ? `${counted(kept)} of ${counted(rows.length)} rows match “${filter.value}”. `
      : `${counted(rows.length)} rows${source}. `;
    first.textContent = `The first ${most} are shown. `;
    first.hidden = more.hidden = kept <= most;
  }

  filter.oninput = refresh;
  more.onclick = () => {
    most = Infinity;
    refresh();
  };
  holder.prepend(make("p", { className: "controls" }, make("label", {}, "Filter ", filter)));
  holder.append(make("p", { className: "note" }, matching, first, more));
  refresh();
  return refresh;
}

function narrow(holders) {
  const tooWide = (holder) => holder.scrollWidth > holder.clientWidth;
  const beyond = holders.flatMap((holder) => [...holder.querySelectorAll("tr.beyond")]);
  for (const row of beyond) row.classList.remove("beyond"); // so that no sorting or filter can widen it later
  for (const holder of holders) holder.classList.remove("tight", "folded");
  for (const holder of holders.filter(tooWide)) holder.classList.add("tight");
  for (const holder of holders.filter(tooWide)) holder.classList.replace("tight", "folded");
  for (const row of beyond) row.classList.add("beyond");
}

// Paper has no width to measure until it is too late, so tables are tried at one that A4 and Letter both have.
function fitTables(forPaper = false) {
  document.body.classList.toggle("on-paper", forPaper);
  narrow([...document.querySelectorAll(".table")]);
  document.body.classList.remove("on-paper");
  for (const panels of document.querySelectorAll(".wide .panels")) {
    panels.parentNode.classList.toggle("scrolls", panels.scrollWidth > panels.clientWidth);
  }
}

document.querySelectorAll(".table").forEach(enliven);
fitTables();

let fittedWidth = innerWidth;
let printing = false;
addEventListener("beforeprint", () => fitTables((printing = true)));
addEventListener("afterprint", () => fitTables((printing = false)));
addEventListener("resize", () => {
  if (printing || innerWidth === fittedWidth) return;
  fittedWidth = innerWidth;
  fitTables();
});
