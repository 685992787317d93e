// Meshes as flat arrays [x, y, z, x, ...], and the scenes that show them.

import { dataOf, IS_TOUCH, PALETTE, unpack } from "./page.js";

export const CLAY = "#c5ccd6";
export const shapes = dataOf("viewer-data") ?? { meshes: [], morphs: [] };
export const pointsOf = (text, unit) => Array.from(unpack(text, Int16Array), (value) => value * unit);
export const facesOf = (item) => Array.from(unpack(item.faces, Uint16Array));
export const byAxis = (values) => [0, 1, 2].map((axis) => values.filter((_, place) => place % 3 === axis));
export const pointAt = (points, vertex) => points.slice(3 * vertex, 3 * vertex + 3);
const minus = (a, b) => a.map((value, axis) => value - b[axis]);

/** Unit vectors, a row for each vertex. The faces are wound outwards. */
export function normalsOf(points, faces) {
  const sums = Array.from({ length: points.length / 3 }, () => [0, 0, 0]);
  for (let start = 0; start < faces.length; start += 3) {
    const corners = faces.slice(start, start + 3);
    const [a, b, c] = corners.map((vertex) => pointAt(points, vertex));
    const [u, v] = [minus(b, a), minus(c, a)];
    const normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
    for (const vertex of corners) for (const axis of [0, 1, 2]) sums[vertex][axis] += normal[axis];
  }
  return sums.map((sum) => sum.map((value) => value / (Math.hypot(...sum) || 1)));
}

export function nearestVertex(points, [x, y, z]) {
  let [least, nearest] = [Infinity, 0];
  for (let at = 0; at < points.length; at += 3) {
    const square = (points[at] - x) ** 2 + (points[at + 1] - y) ** 2 + (points[at + 2] - z) ** 2;
    if (square < least) [least, nearest] = [square, at / 3];
  }
  return nearest;
}

/** How far each point lies outside the other surface, or below 0 inside it. */
export function distancesFrom(points, other, otherFaces) {
  const normals = normalsOf(other, otherFaces);
  return Array.from({ length: points.length / 3 }, (_, vertex) => {
    const nearest = nearestVertex(other, pointAt(points, vertex));
    const gap = minus(pointAt(points, vertex), pointAt(other, nearest));
    return gap.reduce((sum, value, axis) => sum + value * normals[nearest][axis], 0);
  });
}

export function surface(points, faces, look) {
  const [[x, y, z], [i, j, k]] = [byAxis(points), byAxis(faces)];
  if (!faces.length) {
    const marker = {
      size: x.length > 500 ? 2 : 4,
      color: !look.color || look.color === CLAY ? PALETTE[0] : look.color,
    };
    return { type: "scatter3d", mode: "markers", x, y, z, marker, hoverinfo: "skip", name: look.name };
  }
  // Plotly leaves small triangles unlit unless both thresholds are 0.
  const lighting = { ambient: 0.55, diffuse: 0.6, specular: 0.05, facenormalsepsilon: 0, vertexnormalsepsilon: 0 };
  // It keeps a trace's colour map for as long as the trace keeps its uid.
  const uid = `${look.name ?? "body"}-${look.intensity ? "mapped" : "plain"}`.replace(/\W/g, "");
  const light = { lighting, lightposition: { x: -1e3, y: 2e3, z: 1e4 } };
  return { type: "mesh3d", uid, x, y, z, i, j, k, hoverinfo: "skip", ...light, ...look };
}

export const usualEye = (points) =>
  new Set(byAxis(points)[2]).size === 1 ? { x: 0, y: -0.01, z: 1.3 } : { x: 0.55, y: -1.15, z: 0.25 };

/** Fixed ranges keep the scale still while a slider moves. */
export function sceneLayout(points, eye) {
  const ranges = byAxis(points).map((values) => [Math.min(...values), Math.max(...values)]);
  const half = 0.62 * Math.max(...ranges.map(([low, high]) => high - low));
  const [xaxis, yaxis, zaxis] = ranges.map(([low, high]) => ({
    visible: false,
    range: [(low + high) / 2 - half, (low + high) / 2 + half],
  }));
  const scene = { xaxis, yaxis, zaxis, aspectmode: "cube", camera: { eye }, dragmode: IS_TOUCH ? false : "turntable" };
  return { showlegend: false, margin: { l: 0, r: 0, t: 0, b: 0 }, scene };
}

/** The mean moved along each mode by a person's score. A mode's shape lies three standard deviations out. */
export function fromScores(morph, scores) {
  const mean = pointsOf(morph.vertices, morph.unit);
  const made = [...mean];
  morph.modes.forEach((mode, number) => {
    const amount = (scores[number] || 0) / (3 * mode.spread);
    pointsOf(mode.vertices, morph.unit).forEach((value, place) => {
      made[place] += amount * (value - mean[place]);
    });
  });
  return made;
}
