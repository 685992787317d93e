// One panel for whoever is chosen, wherever they were chosen.

import { byId, choosePerson, element, onPerson, PALETTE, percent } from "./page.js";
import { cell, column, population, rowOf } from "./people.js";
import { PLOT_OPTIONS } from "./plots.js";
import { CLAY, facesOf, fromScores, pointsOf, sceneLayout, shapes, surface, usualEye } from "./surfaces.js";

const UNLISTED = /^(id|reason|PC\d+|archetype_\d+)$/;

function mixtureBars(row) {
  const names = population.archetypes[cell(column("group"), row)] ?? [];
  return names.flatMap((name, number) => {
    const share = cell(column(`archetype_${number + 1}`), row);
    const style = `width: ${100 * share}%; background: ${PALETTE[number % PALETTE.length]}`;
    return share === "" ? [] : [element("div", {}, `${name}: ${percent(share)}`, element("i", { style }))];
  });
}

/** Their own scan if the page has it, or else their shape from its scores. */
function bodyOf(id, row) {
  const mesh = shapes.meshes.find((each) => each.id === id);
  if (mesh) return { points: pointsOf(mesh.vertices, mesh.unit), faces: facesOf(mesh), caption: "As scanned." };
  const morph = shapes.morphs.find((each) => each.group === cell(column("group"), row));
  if (!morph?.modes[0]?.spread || cell(column("PC1"), row) === "") return null;
  const scores = morph.modes.map((_, number) => cell(column(`PC${number + 1}`), row));
  const caption = `An approximation from ${scores.length} shape scores, at the mean size.`;
  return { points: fromScores(morph, scores), faces: facesOf(morph), caption };
}

function showPerson(id) {
  const row = rowOf(id);
  if (row === undefined) return;
  const facts = population.columns.filter((each) => !UNLISTED.test(each.name) && cell(each, row) !== "");
  const line = (each) =>
    element("tr", {}, element("td", {}, each.title), element("td", { className: "number" }, cell(each, row)));
  const body = bodyOf(id, row);
  byId("person-name").textContent = id;
  byId("person-reason").textContent = cell(column("reason"), row);
  byId("person-mixture").replaceChildren(...mixtureBars(row));
  byId("person-facts").replaceChildren(...facts.map(line));
  byId("person-caption").textContent = body?.caption ?? "";
  byId("person-body").hidden = !body;
  byId("person").show();
  if (!body) return;
  const { scene, ...layout } = sceneLayout(body.points, usualEye(body.points));
  // Plotly names an element after its scene, and `scene` is the viewer's.
  const trace = { ...surface(body.points, body.faces, { color: CLAY }), scene: "scene3" };
  Plotly.react("person-body", [trace], { ...layout, scene3: scene }, PLOT_OPTIONS);
}

export function startPerson() {
  onPerson(showPerson);
  byId("close-person").onclick = () => byId("person").close();
  addEventListener("keydown", (event) => event.key === "Escape" && byId("person").close());
  document.addEventListener("click", ({ target }) => {
    const chosen = target.closest("[data-person]");
    if (chosen && !target.closest(".decision")) choosePerson(chosen.dataset.person);
  });
}
