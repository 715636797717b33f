// Draws JSON values as lines that unfold.

import { make } from "./dom.js";

const LONGEST_LINE = 34;
const MOST_ITEMS = 200;

/** The paths that the reader has unfolded, so that they stay so as the values change. */
const unfolded = new Set();

function brief(value) {
  if (typeof value === "number")
    return String(Number.isInteger(value) ? value : +value.toPrecision(4));
  if (value === null || typeof value !== "object") return String(value);
  if (Array.isArray(value))
    return `[${value.slice(0, 16).map(brief).join(", ")}${value.length > 16 ? ", …" : ""}]`;
  const entries = Object.entries(value).slice(0, 8);
  return `{${entries.map(([key, item]) => `${key}: ${brief(item)}`).join(", ")}}`;
}

function line(key, value, path) {
  const text = brief(value);
  const name = key === null ? null : make("span.key", {}, `${key}: `);
  const flat =
    Array.isArray(value) && value.length <= 16 && value.every((item) => typeof item === "number");
  if (value === null || typeof value !== "object" || flat || text.length <= LONGEST_LINE) {
    return make("div.value", { title: typeof value === "number" ? value : "" }, name, text);
  }
  const details = make("details.value", {}, make("summary", {}, name, text.slice(0, 200)));
  const fill = () => details.children.length === 1 && details.append(...valueLines(value, path));
  details.ontoggle = () => {
    if (details.open) unfolded.add(path) && fill();
    else unfolded.delete(path);
  };
  if ((details.open = unfolded.has(path))) fill();
  return details;
}

/** A line for each entry of a mapping or list, or one line for any other value. */
export function valueLines(value, path) {
  if (value === null || typeof value !== "object") return [line(null, value, path)];
  const entries = Object.entries(value);
  const lines = entries
    .slice(0, MOST_ITEMS)
    .map(([key, item]) => line(key, item, `${path}/${key}`));
  const more = entries.length - lines.length;
  return more ? [...lines, make("div.value.quiet", {}, `and ${more} more`)] : lines;
}
