// The table of subjects. A column of text holds codes into its `labels`.

import { dataOf } from "./page.js";

export const population = dataOf("population-data");
export const everyone = population.columns[0].values.map((_, row) => row);
export const column = (name) => population.columns.find((each) => each.name === name);
export const cell = (of, row) => (of?.labels ? of.labels[of.values[row]] : of?.values[row]) ?? "";
export const idOf = (row) => cell(column("id"), row);

const rowsById = new Map(everyone.map((row) => [idOf(row), row]));
export const rowOf = (id) => rowsById.get(id);

/** 2 comes before 10. */
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** Blanks come last either way. */
export function sortedRows(rows, by, sense) {
  const compare = by.labels ? naturalOrder : (a, b) => a - b;
  return [...rows].sort((first, second) => {
    const [a, b] = [cell(by, first), cell(by, second)];
    return a === "" || b === "" ? (a === "") - (b === "") : sense * compare(a, b);
  });
}

export function matchingRows(rows, words) {
  const wanted = words.toLowerCase().trim();
  const texts = population.columns.filter((each) => each.labels && each.name !== "reason");
  return wanted ? rows.filter((row) => texts.some((each) => cell(each, row).toLowerCase().includes(wanted))) : rows;
}
