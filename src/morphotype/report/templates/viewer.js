whenSeen(byId("scene"), () => {
  const { meshes, morphs } = dataOf("viewer-data");
  const items = [...meshes, ...morphs];
  const unpack = (text, Kind) => new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
  const points = (text, unit) => Array.from(unpack(text, Int16Array), (value) => value * unit);
  const thirds = (values) => [0, 1, 2].map((axis) => values.filter((_, place) => place % 3 === axis));

  function surface(coordinates, faces, look) {
    const [x, y, z] = thirds(coordinates), [i, j, k] = thirds(Array.from(unpack(faces, Uint16Array)));
    if (!i.length) {
      const marker = { size: x.length > 500 ? 2 : 4, color: look.color === CLAY ? PALETTE[0] : look.color };
      return { type: "scatter3d", mode: "markers", x, y, z, marker, hoverinfo: "skip" };
    }
    return { type: "mesh3d", x, y, z, i, j, k, hoverinfo: "skip", lighting: { ambient: 0.55, diffuse: 0.6, specular: 0.05 }, lightposition: { x: -1e3, y: 2e3, z: 1e4 }, ...look };
  }
  const CLAY = "#c5ccd6";
  const lines = (paths, unit, shade) => paths.map((path, number) => {
    const [x, y, z] = thirds(points(path.points, unit));
    return { type: "scatter3d", mode: "lines", x, y, z, line: { color: shade(number), width: 6 }, text: asText(path.name), hoverinfo: "text" };
  });

  function meshTraces(mesh) {
    const drawsInside = byId("homology").checked && mesh.classes.length;
    const look = byId("distances").checked && mesh.distances
      ? { intensity: Array.from(unpack(mesh.distances, Int8Array)), cmin: -mesh.size / 40, cmax: mesh.size / 40, colorscale: [[0, "#0072B2"], [0.5, "#eeeeee"], [1, "#D55E00"]], colorbar: { title: { text: "mm" }, len: 0.5 } }
      : { color: CLAY };
    const traces = [surface(points(mesh.vertices, mesh.unit), mesh.faces, { ...look, opacity: drawsInside ? 0.35 : 1 })];
    const other = meshes[byId("overlay").value];
    if (other) traces.push(surface(points(other.vertices, other.unit * mesh.size / other.size), other.faces, { color: PALETTE[1], opacity: 0.45 }));
    if (byId("tapes").checked) traces.push(...lines(mesh.tapes, mesh.unit, () => PALETTE[5]));
    if (drawsInside) traces.push(...lines(mesh.classes, mesh.unit, (number) => PALETTE[(number >> 1) % PALETTE.length]));
    if (mesh.fault) traces.push({ type: "scatter3d", mode: "markers", x: [mesh.fault[0]], y: [mesh.fault[1]], z: [mesh.fault[2]], marker: { size: 14, color: PALETTE[5], opacity: 0.7 }, text: "The fault", hoverinfo: "text" });
    return traces;
  }

  // A path has two ends to slide between, or shows all archetypoids at once.
  function pathsOf(morph) {
    const shape = (each) => points(each.vertices, morph.unit), mean = shape(morph), all = morph.archetypoids;
    return [
      { name: "All archetypoids overlaid", shapes: all.map(shape) },
      ...all.flatMap((a, first) => all.slice(first + 1).map((b) => ({ name: `From ${a.name} to ${b.name}`, from: shape(a), to: shape(b), label: (t) => `${Math.round(100 * t)}% ${b.name}` }))),
      ...morph.modes.map((mode) => ({ name: mode.name, from: shape(mode).map((value, place) => 2 * mean[place] - value), to: shape(mode), label: (t) => `${(6 * t - 3).toFixed(1)} SD` })),
    ];
  }
  let paths = [];
  function morphTraces(morph) {
    const path = paths[byId("path").value], t = byId("amount").value / 100;
    byId("amount").parentElement.hidden = Boolean(path.shapes);
    if (path.shapes) return path.shapes.map((shape, number) => surface(shape, morph.faces, { color: PALETTE[number % PALETTE.length], opacity: 0.6 }));
    byId("amount-text").textContent = path.label(t);
    return [surface(path.from.map((value, place) => value + t * (path.to[place] - value)), morph.faces, { color: CLAY })];
  }

  function draw() {
    const item = items[byId("shown").value];
    const has = { mesh: !item.modes, morph: item.modes, distances: item.distances, tapes: item.tapes?.length, classes: item.classes?.length };
    for (const label of document.querySelectorAll("[data-for]")) label.hidden = !has[label.dataset.for];
    // Fixed ranges keep the scale still while a slider moves.
    const ranges = thirds(points(item.vertices, item.unit)).map((values) => [Math.min(...values), Math.max(...values)]);
    const half = 0.62 * Math.max(...ranges.map(([low, high]) => high - low));
    const [xaxis, yaxis, zaxis] = ranges.map(([low, high]) => ({ visible: false, range: [(low + high) / 2 - half, (low + high) / 2 + half] }));
    const eye = ranges[2][0] === ranges[2][1] ? { x: 0, y: -0.01, z: 1.3 } : { x: 0.55, y: -1.15, z: 0.25 };
    const layout = { uirevision: "kept", showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 }, scene: { xaxis, yaxis, zaxis, aspectmode: "cube", camera: { eye } } };
    Plotly.react("scene", item.modes ? morphTraces(item) : meshTraces(item), layout, PLOT_OPTIONS);
  }
  function choose() {
    const item = items[byId("shown").value];
    paths = item.modes ? pathsOf(item) : [];
    byId("path").replaceChildren(...paths.map((path, number) => new Option(path.name, number)));
    draw();
  }

  items.forEach((item, number) => byId("shown").add(new Option(item.title, number)));
  meshes.forEach((mesh, number) => byId("overlay").add(new Option(mesh.title, number)));
  byId("shown").onchange = choose;
  for (const id of ["overlay", "distances", "tapes", "homology", "path", "amount"]) byId(id).oninput = draw;
  choose();
});
