// The file that the chosen node is in, with each node's status and each problem beside its line.

import { byId, make, setText } from "./dom.js";
import { Rows } from "./rows.js";
import { change, state, statusOf, watch } from "./state.js";

let file = null;
let lines = [];
let nodesAt = new Map();

function describe(index) {
  const line = index + 1;
  const nodes = nodesAt.get(line) ?? [];
  const problem = state.mission.problems.find((each) => each.file === file && each.line === line);
  // A list's own sequence begins on the line of its first child, which is the one to show.
  const inner = nodes.filter((node) => !nodes.some((other) => other.parent === node));
  const statuses = inner.map((node) => statusOf(node.id));
  const began = inner.some((node) => state.frame?.reasons[node.id] !== undefined);
  const status = ["running", "failed", "succeeded"].find((each) => statuses.includes(each));
  const chosen = nodes.some((node) => node.id === state.chosen);
  const classes = [
    problem ? "failed" : status,
    (problem || began) && "origin",
    chosen && "chosen",
  ].filter(Boolean);
  return { line, text: lines[index], classes, problem: problem?.cause };
}

function build({ line, text, classes, problem }) {
  return make(
    ["div.row", ...classes].join("."),
    { onpointerdown: () => nodesAt.has(line) && change({ chosen: nodesAt.get(line).at(-1).id }) },
    make("span.number", {}, line),
    make("span", {}, text),
    problem && make("span.problem", {}, problem),
  );
}

const rows = new Rows(byId("source"), describe, build);

export function showSource(place) {
  const { sources, nodes, problems } = state.mission;
  file = place.file;
  lines = (sources[file] ?? "").replace(/\r?\n$/, "").split(/\r\n|\r|\n/);
  // While there are problems the tree is that of an earlier save, whose lines have moved.
  const own = problems.length ? [] : nodes.filter((node) => node.file === file);
  nodesAt = Map.groupBy(own, (node) => node.line);
  setText(byId("file"), state.middle === "source" ? file : "");
  rows.draw(lines.length);
  rows.reveal(place.line - 1);
}

watch("mission chosen busy middle frame", (changed) => {
  const { problems, nodes, sources } = state.mission;
  const top = { file: Object.keys(sources)[0] ?? "", line: 1 };
  const node = state.nodes.get(state.chosen ?? state.busy) ?? nodes[0] ?? top;
  const place = changed.has("mission") ? (problems[0] ?? node) : node;
  const follows = changed.has("busy") && state.chosen === null;
  const moved = follows || ["mission", "chosen", "middle"].some((name) => changed.has(name));
  if (moved) showSource(place);
  else if (state.middle === "source") rows.draw();
});
