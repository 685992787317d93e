// The map of everyone, and the table beside it. Both show the same selection.

import { button, byId, choosePerson, element, INK, IS_TOUCH, onPerson, PALETTE, whenSeen } from "./page.js";
import { cell, column, everyone, idOf, matchingRows, naturalOrder, population, rowOf, sortedRows } from "./people.js";
import { asText, flatLayout, PLOT_OPTIONS } from "./plots.js";

const PAGE_ROWS = 20;
const MOST_SVG_DOTS = 1500;
const NO_SIZE = "no size fits";
const listing = { picked: null, ringed: null, sortBy: column("id"), sense: 1, page: 0, isMapDrawn: false };

const selectedRows = () => matchingRows(listing.picked ?? everyone, byId("search").value);
const mapColumns = () => ["across", "upwards", "colour-by"].map((id) => column(byId(id).value));

function headingCell(each) {
  const isSorted = each === listing.sortBy;
  const sort = () => {
    update({ sense: isSorted ? -listing.sense : 1, sortBy: each, page: 0 });
    byId("people").querySelector("[aria-sort] button").focus();
  };
  const order = isSorted ? { "aria-sort": listing.sense > 0 ? "ascending" : "descending" } : {};
  return element("th", { className: each.labels ? "" : "number", ...order }, button(each.title, sort));
}

function personLine(row, shown) {
  const cells = shown
    .slice(1)
    .map((each) => element("td", { className: each.labels ? "" : "number" }, cell(each, row)));
  const line = element("tr", { "data-row": row }, element("td", {}, button(idOf(row), null)), ...cells);
  line.onclick = () => choosePerson(idOf(row));
  return line;
}

function markRinged() {
  for (const line of byId("people").tBodies[0].rows)
    line.classList.toggle("chosen", line.dataset.row === `${listing.ringed}`);
}

function drawTable() {
  const rows = sortedRows(selectedRows(), listing.sortBy, listing.sense);
  const shown = [...new Set([...population.columns.slice(0, population.shown), ...mapColumns().filter(Boolean)])];
  const [first, last] = [listing.page * PAGE_ROWS, Math.min((listing.page + 1) * PAGE_ROWS, rows.length)];
  byId("people").tHead.rows[0].replaceChildren(...shown.map(headingCell));
  byId("people").tBodies[0].replaceChildren(...rows.slice(first, last).map((row) => personLine(row, shown)));
  byId("row-count").textContent = `${rows.length} of ${everyone.length}`;
  byId("rows-shown").textContent = `Rows ${first + 1} to ${last} of ${rows.length}`;
  byId("paging").hidden = rows.length <= PAGE_ROWS;
  byId("earlier-rows").disabled = first === 0;
  byId("later-rows").disabled = last === rows.length;
  byId("everyone").hidden = rows.length === everyone.length;
  markRinged();
}

function labelMarker(label, place) {
  if (label === NO_SIZE) return { color: INK, symbol: "x" };
  return { color: label ? PALETTE[place % PALETTE.length] : "#c3ccd6", symbol: Math.floor(place / PALETTE.length) % 4 };
}

function drawMap() {
  if (!listing.isMapDrawn) return;
  const [x, y, shade] = mapColumns();
  const selected = new Set(selectedRows());
  const size = everyone.length > 1000 ? 5 : 8;
  const dots = (rows, marker, name) => ({
    type: everyone.length > MOST_SVG_DOTS ? "scattergl" : "scatter",
    mode: "markers",
    hoverinfo: "text",
    name: asText(name),
    showlegend: Boolean(name),
    customdata: rows,
    x: rows.map((row) => x.values[row]),
    y: rows.map((row) => y.values[row]),
    text: rows.map((row) => asText(idOf(row))),
    marker: { size, opacity: rows.map((row) => (selected.has(row) ? 0.85 : 0.08)), ...marker },
  });
  const traces = shade.labels
    ? [...[...shade.labels].sort(naturalOrder), ""].map((label, place) => {
        const rows = everyone.filter((row) => cell(shade, row) === label);
        return dots(rows, labelMarker(label, place), label || "(none)");
      })
    : [dots(everyone, { color: shade.values, colorscale: "Viridis", showscale: true }, "")];
  if (listing.ringed !== null) {
    traces.push(
      dots([listing.ringed], { size: 20, opacity: 1, symbol: "circle-open", color: INK, line: { width: 3 } }, ""),
    );
  }
  const layout = { ...flatLayout(x.title, y.title), dragmode: IS_TOUCH ? false : "select", selections: [] };
  Plotly.react(
    "map",
    traces.filter((each) => each.x.length),
    layout,
    PLOT_OPTIONS,
  );
}

function update(changes) {
  Object.assign(listing, changes);
  drawTable();
  setTimeout(drawMap); // Plotly must first finish the gesture that led here
}

/** A new choice on the map starts afresh, so that an old search cannot hide it. */
function pick(rows) {
  byId("search").value = "";
  update({ picked: rows, page: 0 });
}

function showMap() {
  listing.isMapDrawn = true;
  drawMap();
  byId("map").on("plotly_click", ({ points: [point] }) => {
    pick([point.customdata]);
    choosePerson(idOf(point.customdata));
  });
  byId("map").on("plotly_selected", (event) => {
    if (event?.points.length) pick([...new Set(event.points.map((point) => point.customdata))]);
  });
}

export function startMap() {
  byId("search").oninput = () => update({ picked: null, page: 0 });
  byId("everyone").onclick = () => pick(null);
  byId("earlier-rows").onclick = () => update({ page: listing.page - 1 });
  byId("later-rows").onclick = () => update({ page: listing.page + 1 });
  onPerson((id) => {
    listing.ringed = rowOf(id) ?? null;
    markRinged();
    setTimeout(drawMap);
  });
  byId("map").hidden = byId("map-controls").hidden = !population.axes;
  if (population.axes) {
    for (const each of population.columns.filter(({ name }) => !["id", "reason"].includes(name))) {
      const lists = each.labels ? ["colour-by"] : ["across", "upwards", "colour-by"];
      for (const id of lists) byId(id).add(new Option(each.title, each.name));
    }
    [byId("across").value, byId("upwards").value] = population.axes;
    byId("colour-by").value = ["morphotype", "archetype", "size_label", "flag"].find(column);
    byId("map-controls").onchange = () => update({});
    whenSeen(byId("map"), showMap);
  }
  drawTable();
}
