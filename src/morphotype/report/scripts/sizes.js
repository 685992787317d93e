// A size chart as boxes, and the changes that a pattern maker would make to it. Nothing here touches the page.
// A size is { name, lows, highs }, with an edge for each key: the low one is included, and the high one is not.

const rounded = (value) => (Number.isFinite(value) ? Number(value.toFixed(6)) : value);
const overlaps = (a, b, key) => a.lows[key] < b.highs[key] && b.lows[key] < a.highs[key];

export function centreOf(size, key, step) {
  const [low, high] = [size.lows[key], size.highs[key]];
  if (Number.isFinite(low + high)) return (low + high) / 2;
  return Number.isFinite(low) ? low + step / 2 : high - step / 2;
}

function withEdges(size, key, change) {
  const changed = (edges) => edges.map((edge, own) => (own === key ? rounded(change(edge)) : edge));
  return { ...size, lows: changed(size.lows), highs: changed(size.highs) };
}

/** All sizes move with the base, and stretch about it with the step. */
export function regraded(sizes, key, before, after) {
  const change = (edge) => after.base + ((edge - before.base) * after.step) / before.step;
  return sizes.map((size) => withEdges(size, key, change));
}

/** The sizes at one end (`side` is -1 or 1) of a key: for the first key of the whole run, and for another of each size. */
function atEnd(sizes, key, side) {
  const edge = (size) => (side < 0 ? -size.lows[key] : size.highs[key]);
  const isInLine = (a, b) => key === 0 || a.lows.every((_, other) => other === key || overlaps(a, b, other));
  return sizes.filter((size) => !sizes.some((other) => isInLine(size, other) && edge(other) > edge(size)));
}

export function extended(sizes, key, side) {
  const added = atEnd(sizes, key, side)
    .filter((size) => Number.isFinite(size.highs[key] - size.lows[key]))
    .map((size) => withEdges({ ...size, name: "" }, key, (edge) => edge + side * (size.highs[key] - size.lows[key])));
  const order = (a, b) => a.lows.map((low, own) => low - b.lows[own]).find((gap) => gap) ?? 0;
  return [...sizes, ...added].sort(order);
}

export function shortened(sizes, key, side) {
  const dropped = atEnd(sizes, key, side);
  return dropped.length < sizes.length ? sizes.filter((size) => !dropped.includes(size)) : sizes;
}

/** A person is their keys and then their weight. Where sizes overlap they get the first, as the command gives it. */
export function scored(sizes, people) {
  const total = people.reduce((sum, person) => sum + person.at(-1), 0);
  const shares = sizes.map(() => 0);
  const lowest = sizes[0].lows.map((_, key) => Math.min(...sizes.map((size) => size.lows[key])));
  const highest = sizes[0].highs.map((_, key) => Math.max(...sizes.map((size) => size.highs[key])));
  const beyond = lowest.map((low, key) => ({ low, high: highest[key], under: 0, over: 0 }));
  let between = 0;
  const hasSize = people.map((person) => {
    const share = person.at(-1) / total;
    const own = sizes.findIndex(({ lows, highs }) =>
      lows.every((low, key) => person[key] >= low && person[key] < highs[key]),
    );
    if (own >= 0) shares[own] += share;
    else if (beyond.every(({ low, high }, key) => person[key] >= low && person[key] < high)) between += share;
    beyond.forEach((ends, key) => {
      if (person[key] < ends.low) ends.under += share;
      if (person[key] >= ends.high) ends.over += share;
    });
    return own >= 0;
  });
  return { coverage: shares.reduce((sum, share) => sum + share), shares, beyond, between, hasSize };
}
