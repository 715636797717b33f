// The header's state and the operator's buttons, and the notices under them.

import { command } from "./connection.js";
import { byId, fileName, make, redraw, setText } from "./dom.js";
import { goLive } from "./player.js";
import { showSource } from "./source.js";
import { change, state, visit, watch } from "./state.js";

const OUTCOMES = { success: "Succeeded", failure: "Failed", error: "Error", stopped: "Stopped" };
const PHASES = { preparing: "Not started", ready: "Ready", running: "Running", ended: "Ended" };

/** Nobody reads a new hold or question in less, so a click by then was aimed at the one before. */
const READING_MS = 400;

/** The hold and the question that are drawn, and from when a press of a button is for those. */
let shown = { request: 0, prompt: undefined, from: 0 };

function show({ request, prompt }) {
  if (request === shown.request && prompt?.number === shown.prompt) return;
  const fresh = (shown = { request, prompt: prompt?.number, from: Infinity });
  setTimeout(() => {
    fresh.from = performance.now();
    change({ run: state.run });
  }, READING_MS);
}

const isRead = () => shown.from < Infinity;

let pressedAt = 0;
addEventListener("pointerdown", () => (pressedAt = performance.now()), true);

/** For what sets a robot moving. A click that is double, or began too soon, counts for nothing. */
function once(action) {
  return (event) => {
    event.currentTarget.blur();
    if (event.detail > 1 || !isRead() || (event.detail && pressedAt < shown.from)) return;
    action();
    goLive();
  };
}

byId("start").onclick = once(() => command("start"));
byId("continue").onclick = once(() => command("continue", { request: shown.request }));
byId("step").onclick = once(() => command("step", { request: shown.request }));
byId("pause").onclick = () => command("pause");
byId("stop").onclick = () => command("stop");
byId("pace").onchange = ({ target }) => command("speed", { speed: Number(target.value) });

function headline() {
  const { run, frame, mission, control: connected } = state;
  const result = frame?.result;
  if (result?.outcome === "success" && result.goal_met === false) return ["failed", "Goal not met"];
  if (result) return [result.outcome, OUTCOMES[result.outcome]];
  if (connected === false) return ["failed", "Not connected"];
  if (run?.hold) return ["held", "Held"];
  if (run?.prompt) return ["held", "Waiting for an answer"];
  if (run) return [run.phase === "running" ? "running" : "idle", PHASES[run.phase]];
  if (mission.recorded) return ["idle", frame?.damage ? "Unfinished" : "Opening"];
  const count = mission.problems.length;
  return count
    ? ["failed", `${count} problem${count > 1 ? "s" : ""}`]
    : ["succeeded", "No problems"];
}

function drawHeader() {
  const { run, mission, frame, control: connected } = state;
  const [tone, words] = headline();
  setText(byId("name"), mission.name);
  setText(byId("kind"), frame?.kind ?? (run ? (run.simulated ? "Simulation" : "Hardware") : ""));
  setText(byId("state"), words);
  byId("state").className = `pill ${tone}`;
  const title = `${words} · ${mission.name} · Sapwood`;
  if (document.title !== title) document.title = title;
  byId("controls").hidden = !run || run.phase === "ended";
  if (!run) return;
  show(run);
  const ready = run.phase === "ready";
  const held = connected && Boolean(run.hold) && !run.resuming;
  Object.assign(byId("start"), { hidden: !ready, disabled: !connected });
  Object.assign(byId("continue"), { hidden: ready, disabled: !held || !isRead() });
  byId("step").disabled = !(held && isRead()) && !(connected && ready);
  byId("pause").disabled = !connected || run.phase !== "running" || held;
  byId("stop").disabled = !connected;
  byId("pace").hidden = !run.simulated;
  if (document.activeElement !== byId("pace")) byId("pace").value = run.speed;
}

function notice(tone, title, text, ...more) {
  return make(`div.notice.${tone}`, {}, make("strong", {}, title), make("span", {}, text), ...more);
}

function promptNotice({ number, question, choices }) {
  const answer = (text) => command("answer", { prompt: number, text });
  const field = make("input", { ariaLabel: "Answer", maxLength: 10000 });
  field.onkeydown = (event) => event.key === "Enter" && !event.repeat && answer(field.value);
  const button = (label, text) =>
    make("button.answer", { onclick: once(() => answer(text())) }, label);
  const buttons = choices.map((choice) => button(choice, () => choice));
  const free = [field, button("Answer", () => field.value)];
  return notice("held", "Question", question, ...(choices.length ? buttons : free));
}

function runNotices({ phase, simulated, hold, at, refusal, prompt }) {
  const node = state.nodes.get(at);
  const where =
    node &&
    hold?.startsWith("before") &&
    `before ${node.label} (${fileName(node.file)}:${node.line})`;
  const advice = "Click beside a node to set a breakpoint, then";
  return [
    phase === "ready" && notice("running", "Ready", `${advice} press Start.`),
    phase === "preparing" &&
      notice(
        "running",
        "Not started",
        `${advice} ${simulated ? "press Start" : "confirm at the terminal"}.`,
      ),
    hold && notice("held", "Held", where || hold, refusal && make("strong", {}, refusal)),
    prompt && !hold && promptNotice(prompt),
    // There is always one, so that the tree does not jump under the pointer as a hold begins.
    phase === "running" &&
      !hold &&
      !prompt &&
      notice("running", "Running", "Click beside a node to hold the run before it."),
  ];
}

function resultNotices({ outcome, reason, unmet = [], warnings = [] }, failure) {
  const node = state.nodes.get(failure?.node);
  const text = node
    ? `${node.label} (${fileName(node.file)}:${node.line}): ${failure.reason}`
    : reason;
  const jump =
    node &&
    make(
      "button",
      { id: "jump", onclick: () => visit(failure) },
      `Jump to the ${outcome === "stopped" ? "stop" : "failure"}`,
    );
  return [
    outcome !== "success" && notice(outcome, OUTCOMES[outcome], text, jump),
    unmet.length && notice("failed", "Goal not met", unmet.join("; ")),
    ...warnings.map((warning) => notice("held", "Warning", warning)),
  ];
}

function problemNotice(problem) {
  const place = make(
    "button.link",
    { onclick: () => showSource(problem) },
    `${fileName(problem.file)}:${problem.line}`,
  );
  return notice("failed", place, problem.cause, make("span.quiet", {}, problem.suggestion));
}

function drawNotices() {
  const { run, frame, mission, control: connected } = state;
  const { result, failure, undrawn } = frame ?? {};
  const damage = run && !result ? run.fault : frame?.damage;
  const lost =
    run && run.phase !== "ended" ? " These buttons do nothing now: use the terminal." : "";
  const own = run && [run.phase, run.hold, run.at, run.refusal, run.prompt];
  redraw(
    byId("notices"),
    [connected, state.data, own, result, failure, damage, undrawn, mission.problems],
    () => [
      connected === false &&
        notice("failed", "Not connected", `The monitor has ended, or cannot be reached.${lost}`),
      connected &&
        state.data === false &&
        notice("failed", "Out of date", "The record cannot be read just now."),
      damage && notice("held", "Incomplete", damage),
      undrawn && notice("held", "Incomplete", undrawn),
      ...(run ? runNotices(run) : []),
      ...(result ? resultNotices(result, failure) : []),
      ...mission.problems.map(problemNotice),
      mission.problems.length &&
        mission.nodes.length &&
        notice("idle", "Note", "The tree is that of the last save without problems."),
    ],
  );
}

let waitingAt = null;

watch("control data mission run frame", () => {
  drawHeader();
  drawNotices();
  for (const button of document.querySelectorAll(".answer")) button.disabled = !isRead();
  const at = state.run?.at ?? null;
  if (at !== waitingAt && at !== null && state.live) change({ chosen: at });
  waitingAt = at;
});
