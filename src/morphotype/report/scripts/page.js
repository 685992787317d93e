// What every part of the page needs: its data, elements, numbers and downloads.

export const byId = (id) => document.getElementById(id);
export const dataOf = (id) => JSON.parse(byId(id)?.textContent ?? "null");
export const PALETTE = dataOf("palette");
export const ALERT = "#D55E00";
export const INK = "#1d2733";
export const IS_TOUCH = matchMedia("(pointer: coarse)").matches;

/** Users' text only ever goes in as text. Names with a hyphen are attributes, and the others properties. */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children);
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export function unpack(text, Kind) {
  return new Kind(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

/** Never 100% or 0% unless it is exactly that. */
export function percent(share) {
  if (share <= 1e-12 || share >= 1 - 1e-12) return `${Math.round(100 * share)}%`;
  return `${Math.min(Math.max(100 * share, 0.1), 99.9).toFixed(1)}%`;
}

/** Text that a spreadsheet would take for a formula gets an apostrophe, which morphotype strips when it reads the file. */
function csvCell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

export function downloadTable(name, rows) {
  const text = `\ufeff${rows.map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
  element("a", { download: name, href: URL.createObjectURL(new Blob([text], { type: "text/csv" })) }).click();
}

export function whenSeen(target, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      action();
    },
    { rootMargin: "300px" },
  );
  observer.observe(target);
}

/** Whatever shows people calls this, and whatever follows the choice listens for it. */
export const choosePerson = (id) => document.dispatchEvent(new CustomEvent("person", { detail: id }));
export const onPerson = (action) => document.addEventListener("person", (event) => action(event.detail));
