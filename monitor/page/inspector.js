// The chosen node, and the lists beneath it: variables, log, failures and the facts of the run.

import { byId, fileName, make, redraw, seconds } from "./dom.js";
import { change, state, statusOf, visit, watch } from "./state.js";
import { valueLines } from "./values.js";

const STATUS_WORDS = {
  idle: "not started",
  held: "about to start",
  recovered: "succeeded after a failure",
  skipped: "skipped: its if was false",
};
const empty = (text) => make("p.empty", {}, text);
const labelOf = (id) => state.nodes.get(id)?.label ?? "";

function entry(moment, tone, ...content) {
  const when = make("span.when", {}, seconds(moment.time));
  return make(
    `div.entry.${tone}`,
    { onclick: () => visit(moment) },
    when,
    make("span", {}, ...content),
  );
}

function section(title, value) {
  if (value === undefined || value === null || JSON.stringify(value) === "{}") return [];
  return [make("h3", {}, title), ...valueLines(value, title)];
}

function reasonBox(node, { reason, code, node: origin }) {
  const onclick = () => change({ chosen: origin });
  const link =
    origin !== node.id && make("button.link", { onclick }, `It began in ${labelOf(origin)}`);
  return make("p.reason", {}, reason, " ", code && make("span.tag", {}, code), link);
}

function passEntry(pass) {
  const took = pass.time === pass.start ? "" : ` after ${seconds(pass.time - pass.start)}`;
  return entry(
    pass,
    pass.status,
    make("b", {}, pass.status),
    took,
    pass.reason && `: ${pass.reason}`,
  );
}

function drawNode(showSource) {
  const node = state.nodes.get(state.chosen ?? state.busy);
  const facts = node && state.frame?.node?.id === node.id ? state.frame.node : null;
  const waits = state.live && node?.id === state.run?.at;
  const status = node && state.frame && (waits ? "held" : statusOf(node.id));
  redraw(
    byId("node"),
    [node?.path, node?.line, node?.source, node?.modifiers, status, facts],
    () => {
      if (!node) return [empty("Choose a node to see its source, inputs, result and failures.")];
      const pill = status && make(`span.pill.${status}`, {}, STATUS_WORDS[status] ?? status);
      const place = `${fileName(node.file)}:${node.line}`;
      return [
        make("h2", {}, node.label, pill),
        make("button.link", { title: node.file, onclick: showSource }, place),
        make(
          "pre",
          {},
          [
            node.source.trim(),
            ...node.modifiers.filter((each) => !node.source.includes(each)),
          ].join("\n  "),
        ),
        facts?.cause && reasonBox(node, facts.cause),
        ...section("Inputs", facts?.inputs),
        ...section("Result", facts?.result),
        facts?.passes.length && make("h3", {}, "Latest passes"),
        ...(facts?.passes ?? []).map(passEntry),
      ];
    },
  );
}

const LISTS = {
  variables: (scopes) =>
    scopes.length
      ? scopes.flatMap(({ node, values }) => [
          node !== null && make("h3", {}, `in ${labelOf(node)}`),
          ...valueLines(values, `variables ${node}`),
        ])
      : [empty("No variable is set.")],
  log: (lines) =>
    lines.length
      ? lines.map((line) =>
          entry(line, line.tone, line.title && make("b", {}, `${line.title} `), line.text),
        )
      : [empty("Nothing has been logged by this time.")],
  failures: (groups) =>
    groups.length
      ? groups.map((group) => {
          const count = group.count > 1 && make("span.quiet", {}, ` × ${group.count}`);
          return entry(
            group,
            "failed",
            make("b", {}, `${labelOf(group.node)} `),
            group.reason,
            count,
          );
        })
      : [empty("No node has failed.")],
  about: (facts) => valueLines(facts, "about"),
};

function drawList() {
  const list = state.frame?.list;
  if (list?.name !== state.list) return;
  const panel = byId(list.name);
  const atEnd = panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 4;
  const isNew = redraw(panel, list.items, () => LISTS[list.name](list.items));
  if (isNew && atEnd && list.name === "log") panel.scrollTop = panel.scrollHeight;
}

export function startInspector(showSource) {
  watch("mission run frame chosen busy list", () => {
    byId("lists").hidden = !state.frame;
    drawNode(showSource);
    drawList();
  });
}
