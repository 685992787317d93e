// The 3D viewer: one person with what can be drawn on them, or the mean shape and the ways in which it varies.

import { ALERT, byId, PALETTE, unpack, whenSeen } from "./page.js";
import { asText, PLOT_OPTIONS } from "./plots.js";
import {
  byAxis,
  CLAY,
  distancesFrom,
  facesOf,
  nearestVertex,
  normalsOf,
  pointAt,
  pointsOf,
  sceneLayout,
  shapes,
  surface,
  usualEye,
} from "./surfaces.js";

const MODES_OFFERED = 4;
const viewable = [...shapes.meshes, ...shapes.morphs];
const view = { item: null, eye: null, paths: [] };

function colourMap(intensity, size, title) {
  const colorscale = [
    [0, "#0072B2"],
    [0.5, "#eeeeee"],
    [1, ALERT],
  ];
  return {
    intensity,
    cmin: -size / 40,
    cmax: size / 40,
    colorscale,
    colorbar: { title: { text: title, side: "right" }, len: 0.6 },
  };
}

function lineTrace(path, unit, color) {
  const [x, y, z] = byAxis(pointsOf(path.points, unit));
  return {
    type: "scatter3d",
    mode: "lines",
    x,
    y,
    z,
    line: { color, width: 6 },
    hovertext: asText(path.name),
    hoverinfo: "text",
  };
}

/** Each at its tape's height, and clear of the arms. */
function tapeLabels(mesh, points) {
  const tapes = mesh.tapes.filter((tape) => tape.is_main);
  const beside = Math.max(...byAxis(points)[0]);
  const starts = tapes.map((tape) => pointsOf(tape.points, mesh.unit));
  const [x, y, z] = byAxis(starts.flatMap((start) => [beside, 0, start[2]]));
  const text = tapes.map((tape) => asText(tape.name));
  return { type: "scatter3d", mode: "text", x, y, z, text, textposition: "middle right", hoverinfo: "skip" };
}

/** The fault's place on the surface, and the level direction that leads away from it. */
function faultPlace(mesh) {
  const points = pointsOf(mesh.vertices, mesh.unit);
  const vertex = nearestVertex(points, mesh.fault);
  const [x, y] = normalsOf(points, facesOf(mesh))[vertex];
  const length = Math.hypot(x, y);
  return { at: pointAt(points, vertex), away: length > 0.1 ? [x / length, y / length, 0] : [0, -1, 0] };
}

function faultPin(mesh) {
  const { at, away } = faultPlace(mesh);
  const [x, y, z] = at.map((value, axis) => [value, value + 0.09 * mesh.size * away[axis]]);
  const look = { line: { color: ALERT, width: 8 }, marker: { size: [4, 16], color: ALERT, opacity: 1 } };
  return {
    type: "scatter3d",
    mode: "lines+markers+text",
    x,
    y,
    z,
    ...look,
    text: ["", "The fault"],
    hoverinfo: "skip",
  };
}

function meshTraces(mesh) {
  const points = pointsOf(mesh.vertices, mesh.unit);
  const other = shapes.meshes[byId("overlay").value];
  const showsInside = byId("homology").checked && mesh.classes.length > 0;
  const traces = [];
  let look = { color: CLAY };
  if (other) {
    const [otherPoints, otherFaces] = [pointsOf(other.vertices, (other.unit * mesh.size) / other.size), facesOf(other)];
    if (otherFaces.length)
      look = colourMap(distancesFrom(points, otherPoints, otherFaces), mesh.size, "mm outside the overlay");
    traces.push(surface(otherPoints, otherFaces, { name: "overlay", color: PALETTE[2], opacity: 0.15 }));
  } else if (byId("distances").checked && mesh.distances) {
    look = colourMap(Array.from(unpack(mesh.distances, Int8Array)), mesh.size, "mm outside the mean");
  }
  traces.unshift(surface(points, facesOf(mesh), { ...look, opacity: showsInside ? 0.35 : 1 }));
  if (byId("tapes").checked)
    traces.push(...mesh.tapes.map((tape) => lineTrace(tape, mesh.unit, ALERT)), tapeLabels(mesh, points));
  if (showsInside) {
    traces.push(
      ...mesh.classes.map((path, number) => lineTrace(path, mesh.unit, PALETTE[(number >> 1) % PALETTE.length])),
    );
  }
  return mesh.fault ? [...traces, faultPin(mesh)] : traces;
}

/** A path has two ends to slide between, or shows all archetypoids at once. */
function pathsOf(morph) {
  const shape = (each) => pointsOf(each.vertices, morph.unit);
  const [mean, cases] = [shape(morph), morph.archetypoids];
  const between = (a, b) => ({
    name: `From ${a.name} to ${b.name}`,
    ends: () => [shape(a), shape(b)],
    label: (amount) => `${Math.round(100 * amount)}% ${b.name}`,
  });
  const along = (mode) => ({
    name: mode.name,
    ends: () => [shape(mode).map((value, place) => 2 * mean[place] - value), shape(mode)],
    label: (amount) => `${(6 * amount - 3).toFixed(1)} standard deviations`,
  });
  return [
    { name: "All archetypoids overlaid", all: cases.map(shape) },
    ...cases.flatMap((a, first) => cases.slice(first + 1).map((b) => between(a, b))),
    ...morph.modes.slice(0, MODES_OFFERED).map(along),
  ];
}

function morphTraces(morph) {
  const [path, amount, faces] = [view.paths[byId("path").value], byId("amount").value / 100, facesOf(morph)];
  byId("amount").parentElement.hidden = Boolean(path.all);
  if (path.all) {
    const look = (number) => ({ name: `case${number}`, color: PALETTE[number % PALETTE.length], opacity: 0.6 });
    return path.all.map((points, number) => surface(points, faces, look(number)));
  }
  byId("amount-text").textContent = path.label(amount);
  const [from, to] = path.ends();
  const points = from.map((value, place) => value + amount * (to[place] - value));
  return [surface(points, faces, { color: CLAY })];
}

function drawScene() {
  const { item } = view;
  const has = {
    mesh: !item.modes,
    morph: item.modes,
    distances: item.distances && byId("overlay").value === "",
    tapes: item.tapes?.length,
    classes: item.classes?.length,
  };
  for (const label of document.querySelectorAll("[data-for]")) label.hidden = !has[label.dataset.for];
  const layout = sceneLayout(pointsOf(item.vertices, item.unit), { ...view.eye });
  Plotly.react("scene", item.modes ? morphTraces(item) : meshTraces(item), layout, PLOT_OPTIONS);
}

/** The camera turns to a fault, a little from the side so that its pin shows. */
function resetView() {
  view.eye = usualEye(pointsOf(view.item.vertices, view.item.unit));
  if (!view.item.fault) return drawScene();
  const [x, y] = faultPlace(view.item).away;
  view.eye = { x: 1.3 * x, y: 1.3 * y, z: 0.25 };
  moveCamera(0.4, 1);
}

function moveCamera(angle, scale) {
  const [{ x, y, z }, cos, sin] = [view.eye, Math.cos(angle), Math.sin(angle)];
  view.eye = { x: scale * (x * cos - y * sin), y: scale * (x * sin + y * cos), z: scale * z };
  drawScene();
}

function showItem() {
  view.item = viewable[byId("shown").value];
  view.paths = view.item.modes ? pathsOf(view.item) : [];
  byId("path").replaceChildren(...view.paths.map((path, number) => new Option(path.name, number)));
  resetView();
}

export function startViewer() {
  if (!byId("scene")) return;
  byId("shown").append(...viewable.map((item, number) => new Option(item.title, number)));
  byId("overlay").append(...shapes.meshes.map((mesh, number) => new Option(mesh.title, number)));
  whenSeen(byId("scene"), () => {
    byId("shown").onchange = showItem;
    for (const id of ["overlay", "distances", "tapes", "homology", "path", "amount"]) byId(id).oninput = drawScene;
    byId("turn-left").onclick = () => moveCamera(Math.PI / 6, 1);
    byId("turn-right").onclick = () => moveCamera(-Math.PI / 6, 1);
    byId("zoom-in").onclick = () => moveCamera(0, 0.8);
    byId("zoom-out").onclick = () => moveCamera(0, 1.25);
    byId("reset-view").onclick = resetView;
    showItem();
    byId("scene").on("plotly_relayout", (changes) => {
      view.eye = changes["scene.camera"]?.eye ?? view.eye;
    });
  });
}
