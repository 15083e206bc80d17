// What the report gains from a script: sortable tables, a cut-off to move, and stakes to change.

const percent = (share) => (Number.isNaN(share) ? "undefined" : `${(100 * share).toFixed(1)}%`);
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

function sortKey(cell) {
  const text = cell?.textContent.trim() ?? "";
  const number = parseFloat(text.replaceAll(",", "").replace("−", "-").replace(/^[<>]/, ""));
  return { text, number };
}

// Numbers sort by value and come before words, whichever way the column runs.
function compare(a, b, way) {
  const [aIsWords, bIsWords] = [a, b].map((key) => Number.isNaN(key.number));
  if (aIsWords !== bIsWords) return aIsWords ? 1 : -1;
  const byValue = aIsWords ? 0 : a.number - b.number;
  return way * (byValue || a.text.localeCompare(b.text, "en", { numeric: true }));
}

function sortBy(table, heading) {
  const way = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = way === 1 ? "ascending" : "descending";
  const key = (row) => sortKey(row.cells[heading.cellIndex]);
  const body = table.tBodies[0];
  body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b), way)));
}

function makeSortable(table) {
  if (!table.tHead || table.tBodies[0].rows.length < 3) return;
  for (const heading of table.tHead.rows[0].cells) {
    if (!heading.textContent.trim()) continue;
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

// Each rate is the share, among some of a group's cases, of those from the cut-off's band up.
function ratesAt(group, band) {
  const share = (...lists) => sum(lists.flatMap((list) => list.slice(band))) / sum(lists.flat());
  return [share(group.truly, group.other, group.unknown), share(group.truly), share(group.other)];
}

function widestGap(rates) {
  const known = rates.filter((rate) => !Number.isNaN(rate));
  if (known.length < 2) return "undefined";
  return `${(100 * (Math.max(...known) - Math.min(...known))).toFixed(1)} points`;
}

function addRow(section, texts, tag) {
  const row = section.insertRow();
  for (const text of texts) row.appendChild(document.createElement(tag)).textContent = text;
  return row;
}

function explore(panel) {
  const { outcome, cutoff, scores, groups } = JSON.parse(panel.dataset.curves);
  const slider = panel.querySelector("input");
  const table = panel.querySelector("table");
  const labelled = groups.some((group) => sum(group.truly) + sum(group.other) > 0);
  const headings = [`Decided ${outcome}`, "Of those who truly are", "Of those who are not"];
  headings.length = labelled ? 3 : 1;
  addRow(table.createTHead(), ["Group", ...headings], "th");
  const body = table.createTBody();

  function show() {
    const band = slider.valueAsNumber;
    const rates = groups.map((group) => ratesAt(group, band).slice(0, headings.length));
    panel.querySelector("label span").textContent = `Least score for ${outcome}: ${scores[band]}`;
    body.replaceChildren();
    groups.forEach((group, at) => addRow(body, [group.group, ...rates[at].map(percent)], "td"));
    const gaps = headings.map((_, column) => widestGap(rates.map((each) => each[column])));
    addRow(body, ["Widest gap", ...gaps], "td").className = "chosen";
  }

  slider.value = Math.round(100 * cutoff);
  slider.addEventListener("input", show);
  show();
  panel.hidden = false;
}

function reprice(panel) {
  const { start, cases, options } = JSON.parse(panel.dataset.options);
  const inputs = [...panel.querySelectorAll("input")];
  const table = panel.querySelector("table");
  addRow(table.createTHead(), ["Option", "Change in cost, for those decisions"], "th");
  const body = table.createTBody();
  const format = { maximumFractionDigits: 0, signDisplay: "exceptZero" };
  const signed = new Intl.NumberFormat("en", format);

  function show() {
    const [favoured, refused, decisions] = inputs.map((input) => input.valueAsNumber);
    body.replaceChildren();
    for (const option of options) {
      const cost = ((favoured * option.favoured + refused * option.refused) * decisions) / cases;
      addRow(body, [option.name, Number.isNaN(cost) ? "undefined" : signed.format(cost)], "td");
    }
  }

  inputs.forEach((input, at) => (input.value = start[at]));
  panel.addEventListener("input", show);
  show();
  panel.hidden = false;
}

document.querySelectorAll("main > section .wide > table").forEach(makeSortable);
document.querySelectorAll("#explorer").forEach(explore);
document.querySelectorAll("#stakes").forEach(reprice);
