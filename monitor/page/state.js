// All that the page knows. Panels read it, call `change`, and are redrawn once in each frame.

const STATUSES = ["idle", "running", "succeeded", "failed", "stopped", "recovered", "skipped"];

export const state = {
  /** Whether each socket is open, once that is known. */
  control: null,
  data: null,
  /** From the server as they change: the tree and its files, and the run if there is one. */
  mission: { name: "", nodes: [], sources: {}, problems: [] },
  nodes: new Map(),
  run: null,
  breakpoints: [],
  /** The server's answer for the moment on show, and the timeline that it drew. */
  frame: null,
  timeline: null,
  /** The moment: a time, and within that tick perhaps one event. */
  time: 0,
  event: null,
  nudge: 0,
  live: true,
  playing: false,
  window: null,
  chosen: null,
  /** The running leaf, which is described while no node is chosen. */
  busy: null,
  list: "variables",
  middle: "source",
  hiddenLayers: [],
};

const panels = [];
let changed = new Set();

/** `draw(changed)` is called after any of the named parts of the state has changed. */
export function watch(names, draw) {
  panels.push({ names: names.split(" "), draw });
}

export function change(parts) {
  if (!changed.size) requestAnimationFrame(drawPanels);
  Object.assign(state, parts);
  for (const name of Object.keys(parts)) changed.add(name);
}

function drawPanels() {
  const now = changed;
  changed = new Set();
  for (const { names, draw } of panels) if (names.some((name) => now.has(name))) draw(now);
}

/** Takes a new tree. A node's `path` finds it again after an edit, which its id would not. */
export function setMission(mission) {
  const nodes = new Map(mission.nodes.map((node) => [node.id, node]));
  for (const node of mission.nodes) {
    node.depth ??= 0;
    node.path ??= "";
    const seen = new Map();
    for (const child of node.children.map((id) => nodes.get(id))) {
      seen.set(child.label, (seen.get(child.label) ?? 0) + 1);
      const path = `${node.path}/${child.label}#${seen.get(child.label)}`;
      Object.assign(child, { parent: node, depth: node.depth + 1, path });
    }
  }
  const before = state.nodes.get(state.chosen);
  const chosen = mission.nodes.find((node) => node.path === before?.path)?.id ?? null;
  change({ mission, nodes, chosen });
}

export const statusOf = (id) => STATUSES[state.frame?.statuses[id] ?? 0];

/** Leaves the present of a live run, for a time and perhaps one event of it. */
export function seek(time, event = null) {
  change({ time, event, live: false, playing: false });
}

/** Shows a node as it was just after one of its events. */
export function visit({ node, time, event }) {
  seek(time, event);
  if (state.nodes.has(node)) change({ chosen: node });
}
