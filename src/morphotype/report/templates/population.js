(() => {
  const MOST_ROWS = 200, MOST_SVG_DOTS = 4000;
  const { columns, axes, shown } = dataOf("population-data");
  const column = (name) => columns.find((each) => each.name === name);
  const cell = (of, row) => (of.labels ? of.labels[of.values[row]] : of.values[row]) ?? "";
  const everyone = columns[0].values.map((_, row) => row);
  const texts = columns.filter((each) => each.labels);
  const state = { picked: null, ringed: null, sortBy: null, sense: 1 };

  function listed() {
    const chosen = [byId("across").value, byId("upwards").value, byId("colour-by").value].map(column).filter(Boolean);
    const framing = ["unit", "unit_source", "up_axis", "side"].map(column).filter(Boolean);
    return [...new Set([...columns.slice(0, shown), ...chosen, ...framing])];
  }

  function drawTable() {
    const words = byId("search").value.toLowerCase().trim();
    const rows = (state.picked ?? everyone).filter((row) => !words || texts.some((each) => cell(each, row).toLowerCase().includes(words)));
    const values = state.sortBy?.values;
    if (values) rows.sort((a, b) => (values[a] === null) - (values[b] === null) || state.sense * (values[a] - values[b]));
    const shownColumns = listed();
    byId("people").tHead.rows[0].replaceChildren(...shownColumns.map((each) => {
      const heading = Object.assign(document.createElement("th"), { textContent: each.title, className: each.labels ? "" : "number" });
      if (each === state.sortBy) heading.setAttribute("aria-sort", state.sense > 0 ? "ascending" : "descending");
      heading.onclick = () => { Object.assign(state, { sense: state.sortBy === each ? -state.sense : 1, sortBy: each }); drawTable(); };
      return heading;
    }));
    byId("people").tBodies[0].replaceChildren(...rows.slice(0, MOST_ROWS).map((row) => {
      const line = Object.assign(document.createElement("tr"), { className: row === state.ringed ? "chosen" : "" });
      for (const each of shownColumns) Object.assign(line.insertCell(), { textContent: cell(each, row), className: each.labels ? "" : "number" });
      line.onclick = () => { state.ringed = row; drawTable(); drawMap(); };
      return line;
    }));
    byId("row-count").textContent = `${rows.length} of ${everyone.length}` + (rows.length > MOST_ROWS ? `; the first ${MOST_ROWS} are listed` : "");
    byId("everyone").hidden = !state.picked;
  }

  function drawMap() {
    if (!axes) return;
    const [x, y, shade] = ["across", "upwards", "colour-by"].map((id) => column(byId(id).value));
    const dots = (rows, extra) => ({
      type: everyone.length > MOST_SVG_DOTS ? "scattergl" : "scatter", mode: "markers", hoverinfo: "text", customdata: rows,
      x: rows.map((row) => x.values[row]), y: rows.map((row) => y.values[row]), text: rows.map((row) => asText(cell(columns[0], row))), ...extra,
    });
    const size = everyone.length > 1000 ? 5 : 8;
    const traces = shade.labels
      ? [...shade.labels, "(none)"].map((label, code) => dots(everyone.filter((row) => shade.values[row] === (code < shade.labels.length ? code : -1)), {
        name: asText(label),
        marker: { size, opacity: 0.75, symbol: Math.floor(code / PALETTE.length) % 6, color: code < shade.labels.length ? PALETTE[code % PALETTE.length] : "#c3ccd6" },
      })).filter((each) => each.x.length)
      : [dots(everyone, { showlegend: false, marker: { size, color: shade.values, colorscale: "Viridis", showscale: true } })];
    if (state.ringed !== null) traces.push(dots([state.ringed], { showlegend: false, marker: { size: 20, symbol: "circle-open", color: "black", line: { width: 3 } } }));
    const axis = (of) => ({ title: { text: asText(of.title) }, gridcolor: "#e9edf1", zeroline: false, automargin: true });
    const layout = { xaxis: axis(x), yaxis: axis(y), dragmode: "select", hovermode: "closest", margin: { l: 10, r: 10, t: 10, b: 10 }, font: { family: "system-ui, sans-serif" } };
    return Plotly.react("map", traces, layout, PLOT_OPTIONS);
  }

  function pick(event) {
    state.picked = event?.points?.length ? [...new Set(event.points.map((point) => point.customdata))] : null;
    drawTable();
  }

  byId("search").oninput = drawTable;
  byId("everyone").onclick = () => { pick(null); drawMap(); };
  if (axes) {
    for (const each of columns.slice(1)) {
      for (const id of each.labels ? ["colour-by"] : ["across", "upwards", "colour-by"]) byId(id).add(new Option(each.title, each.name));
    }
    [byId("across").value, byId("upwards").value] = axes;
    byId("colour-by").value = ["morphotype", "archetype", "size_label", "flag"].find(column);
    byId("map-controls").onchange = () => { drawMap(); drawTable(); };
    whenSeen(byId("map"), () => drawMap().then((map) => { map.on("plotly_click", pick); map.on("plotly_selected", (event) => event && pick(event)); }));
  } else {
    byId("map").hidden = byId("map-controls").hidden = true;
  }
  drawTable();
})();
