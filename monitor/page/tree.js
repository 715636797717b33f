// The tree: statuses, folding, search and breakpoints.

import { command } from "./connection.js";
import { byId, make, setText } from "./dom.js";
import { Rows } from "./rows.js";
import { change, state, statusOf, watch } from "./state.js";

const INDENT = 14;
const panel = byId("tree");
const search = byId("search");

/** What the reader has folded (true) or unfolded (false), by path. Subtrees begin folded. */
const folds = new Map();
/** Those that are open only because something in them runs, waits, failed or is chosen. */
let opened = new Set();
let listed = [];
let matches = [];
let following = true;
let followed = null;

const isFolded = (node) =>
  !opened.has(node) && (folds.get(node.path) ?? (node.kind === "subtree" && Boolean(node.parent)));

function list() {
  listed = [];
  const pending = state.mission.nodes.slice(0, 1);
  for (let node; (node = pending.pop());) {
    listed.push(node);
    if (isFolded(node)) continue;
    for (const id of node.children.toReversed()) pending.push(state.nodes.get(id));
  }
  rows.draw(listed.length);
}

function describe(index) {
  const node = listed[index];
  const reason = state.frame?.reasons[node.id];
  return {
    id: node.id,
    depth: node.depth,
    status: statusOf(node.id),
    folded: node.children.length ? isFolded(node) : null,
    texts: [node.role, node.label, reason ?? node.detail, node.modifiers.join(", ")],
    breakpoint: state.breakpoints.includes(node.id),
    classes: [
      node.kind === "control" && "control",
      node.id === state.chosen && "chosen",
      node.id === state.run?.at && state.live && "waiting",
      reason !== undefined && "origin",
      matches.includes(node) && "match",
    ].filter(Boolean),
  };
}

function build({ id, depth, status, folded, texts, breakpoint, classes }) {
  const [role, label, detail, modifiers] = texts;
  const guides = make("span.guides");
  guides.style.width = `${depth * INDENT}px`;
  const row = make(
    ["div.row", status, ...classes].join("."),
    { role: "treeitem", ariaLevel: depth + 1, ariaSelected: id === state.chosen },
    make(`span.break${breakpoint ? ".set" : ""}`, { title: state.run ? "Breakpoint ( b )" : "" }),
    guides,
    make("span.twist", {}, folded === null ? "" : folded ? "▸" : "▾"),
    make("span.mark", { role: "img", ariaLabel: status }),
    role && make("span.role", {}, role),
    make("span.label", {}, label),
    make("span.detail", { title: detail }, detail),
    modifiers && make("span.tag", { title: modifiers }, modifiers),
  );
  if (folded !== null) row.ariaExpanded = !folded;
  row.dataset.node = id;
  return row;
}

const rows = new Rows(panel, describe, build);

function* above(node) {
  for (let parent = node.parent; parent; parent = parent.parent) yield parent;
}

function reveal(node) {
  for (const parent of above(node)) if (isFolded(parent)) folds.set(parent.path, false);
  list();
  rows.reveal(listed.indexOf(node));
}

/** Opens the way to the node that waits at a breakpoint, or else to those that are running. */
function follow() {
  const isBusy = (id) => statusOf(id) === "running";
  const waiting = state.live && state.nodes.get(state.run?.at);
  const tips = state.mission.nodes.filter((node) => isBusy(node.id) && !node.children.some(isBusy));
  const busy = tips.at(-1)?.id ?? null;
  if (busy !== state.busy) change({ busy });
  const targets = waiting ? [waiting] : following ? tips : [];
  const key = targets.map((node) => node.id).join();
  if (key === followed || !targets.length) return rows.draw();
  followed = key;
  opened = new Set(targets.flatMap((node) => [...above(node)]));
  for (const parent of waiting ? [] : opened) if (folds.get(parent.path)) opened.delete(parent);
  list();
  const inSight = [targets.at(-1), ...above(targets.at(-1))].find((node) => listed.includes(node));
  if (waiting || !panel.matches(":hover")) rows.reveal(listed.indexOf(inSight));
}

function setFolded(node, folded) {
  opened.delete(node);
  folds.set(node.path, folded);
  list();
}

function toggleBreakpoint(node) {
  if (state.run) command("breakpoint", { node: node.id, on: !state.breakpoints.includes(node.id) });
}

function find(step) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (node) => {
    const text = [node.role, node.label, node.detail, ...node.modifiers].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  matches = words.length ? state.mission.nodes.filter(fits) : [];
  const from = matches.findIndex((node) => node.id === state.chosen);
  const place = from < 0 ? 0 : (from + step + matches.length) % matches.length;
  const count = matches.length ? `${place + 1} of ${matches.length}` : "none";
  setText(byId("matches"), words.length ? count : "");
  if (matches.length) change({ chosen: matches[place].id });
  rows.draw();
}

// On the press and not the click, since a row is replaced whenever its status changes.
panel.onpointerdown = ({ target, button }) => {
  const node = state.nodes.get(Number(target.closest(".row")?.dataset.node));
  if (!node || button) return;
  if (target.matches(".break") && state.run) toggleBreakpoint(node);
  else if (target.matches(".twist") && node.children.length) setFolded(node, !isFolded(node));
  else change({ chosen: node.id });
};

panel.onkeydown = (event) => {
  const node = state.nodes.get(state.chosen) ?? listed[0];
  const choose = (other) => other && change({ chosen: other.id });
  const open = node?.children.length && !isFolded(node);
  const action = {
    ArrowDown: () => choose(listed[listed.indexOf(node) + 1]),
    ArrowUp: () => choose(listed[listed.indexOf(node) - 1]),
    ArrowLeft: () => (open ? setFolded(node, true) : choose(node.parent)),
    ArrowRight: () => setFolded(node, false),
    Escape: () => change({ chosen: null }),
    b: () => toggleBreakpoint(node),
  }[event.key];
  if (!node || !action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};

search.oninput = () => find(0);
search.onkeydown = (event) => event.key === "Enter" && find(event.shiftKey ? -1 : 1);

byId("fold").onclick = () => {
  opened.clear();
  for (const node of state.mission.nodes) {
    folds.set(node.path, node.depth === 1 || (node.depth > 1 && node.kind === "subtree"));
  }
  list();
};

byId("unfold").onclick = () => {
  for (const node of state.mission.nodes) folds.set(node.path, false);
  list();
};

byId("follow").onclick = ({ target }) => {
  target.ariaPressed = following = !following;
  followed = null;
  follow();
};

watch("mission frame run breakpoints chosen live", (changed) => {
  panel.classList.toggle("debugging", Boolean(state.run) && state.run.phase !== "ended");
  if (changed.has("mission")) {
    byId("follow").hidden = !state.run && !state.mission.recorded;
    list();
    find(0);
  }
  follow();
  if (changed.has("chosen") && state.nodes.has(state.chosen)) reveal(state.nodes.get(state.chosen));
});
