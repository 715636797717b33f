// The timeline: a bar for each pass of a subtree or leaf, with failures and holds. It scrubs and zooms.

import { byId, seconds } from "./dom.js";
import { change, seek, state, visit, watch } from "./state.js";

const RULER = 20;
const LANE = 20;
const MARGIN = 12;
const SHORTEST_WINDOW = 0.1;

const canvas = byId("timeline");
const pen = canvas.getContext("2d");
const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

const whole = () => [
  0,
  Math.max(state.frame?.end ?? 0, state.frame?.growing ? 10 : SHORTEST_WINDOW),
];
const shown = () => state.window ?? whole();
const scale = () => (canvas.clientWidth - 2 * MARGIN) / (shown()[1] - shown()[0]);
const timeAt = (x) => Math.min(Math.max(shown()[0] + (x - MARGIN) / scale(), 0), state.frame.end);

function drawRuler(place, height) {
  const [from, to] = shown();
  const steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
  const step = steps.find((each) => each * scale() > 70) ?? Math.ceil((to - from) / 36000) * 3600;
  const [line, ink] = [colour("line"), colour("quiet")];
  for (let count = Math.ceil(from / step); count * step <= to; count++) {
    pen.fillStyle = line;
    pen.fillRect(Math.round(place(count * step)), 0, 1, height);
    pen.fillStyle = ink;
    pen.fillText(
      seconds(count * step, step < 0.1 ? 2 : step < 1 ? 1 : 0),
      place(count * step) + 4,
      8,
    );
  }
}

function drawBars(place) {
  const names = ["running", "succeeded", "failed", "stopped", "ink"];
  const tones = Object.fromEntries(names.map((name) => [name, colour(name)]));
  for (const { node, start, end, status, lane } of state.timeline.bars) {
    const [left, top] = [Math.max(place(start), 0), RULER + lane * LANE + 2];
    const width = Math.max(place(status === "running" ? state.frame.end : end) - left - 1, 1);
    pen.fillStyle = tones[status];
    pen.globalAlpha = node === state.chosen ? 0.55 : 0.24;
    pen.fillRect(left, top, width, LANE - 2);
    pen.globalAlpha = 1;
    if (width < 26) continue;
    pen.fillRect(left, top, 2, LANE - 2);
    const label = state.nodes.get(node).label;
    const fits = Math.floor(((width - 8) / pen.measureText(label).width) * label.length);
    pen.fillStyle = tones.ink;
    pen.fillText(
      fits < label.length ? `${label.slice(0, Math.max(fits - 2, 1))}…` : label,
      left + 6,
      top + 9,
    );
  }
}

function draw() {
  if (!state.frame || !state.timeline) return;
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, {
    font: `11px ${getComputedStyle(canvas).fontFamily}`,
    textBaseline: "middle",
  });
  const [from, perSecond] = [shown()[0], scale()];
  const place = (time) => MARGIN + (time - from) * perSecond;
  drawRuler(place, height);
  drawBars(place);
  Object.assign(pen, { fillStyle: colour("held"), globalAlpha: 0.3 });
  for (const [start, end] of state.timeline.holds) {
    pen.fillRect(
      place(start),
      0,
      Math.max(((end ?? state.frame.end) - start) * perSecond, 3),
      height,
    );
  }
  Object.assign(pen, { fillStyle: colour("failed"), globalAlpha: 1 });
  for (const { time } of state.timeline.failures) pen.fillRect(place(time) - 1.5, RULER - 6, 3, 7);
  pen.fillStyle = colour("ink");
  pen.fillRect(place(state.time) - 1, 0, 2, height);
  Object.assign(canvas, { ariaValueNow: state.time, ariaValueMax: state.frame.end });
}

/** The failure mark or the bar under the pointer. */
function pointedAt({ offsetX, offsetY }) {
  const time = timeAt(offsetX);
  const { failures = [], bars = [] } = state.timeline ?? {};
  if (offsetY < RULER + 2)
    return { failure: failures.find((each) => Math.abs(each.time - time) * scale() < 4) };
  const lane = Math.floor((offsetY - RULER) / LANE);
  return { bar: bars.find((bar) => bar.lane === lane && bar.start <= time && time <= bar.end) };
}

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  const { failure, bar } = pointedAt(event);
  if (failure) return visit(failure);
  seek(timeAt(event.offsetX));
  if (bar) change({ chosen: bar.node });
};

canvas.onpointermove = (event) => {
  if (canvas.hasPointerCapture(event.pointerId)) return seek(timeAt(event.offsetX));
  const { failure, bar } = pointedAt(event);
  const label = state.nodes.get((failure ?? bar)?.node)?.label;
  canvas.title = failure
    ? `${label}: ${failure.reason}`
    : bar
      ? `${label}: ${seconds(bar.end - bar.start)}`
      : "";
};

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const [[from, to], all, pivot] = [shown(), whole()[1], timeAt(event.offsetX)];
    const length = Math.max((to - from) * Math.exp(event.deltaY / 400), SHORTEST_WINDOW);
    const start = pivot - ((pivot - from) / (to - from)) * length + event.deltaX / scale();
    const kept = Math.min(Math.max(start, 0), all - length);
    change({ window: length >= all ? null : [kept, kept + length] });
  },
  { passive: false },
);

canvas.ondblclick = () => change({ window: null });
new ResizeObserver(draw).observe(canvas);

watch("frame timeline time window chosen", (changed) => {
  const [from, to] = shown();
  if (state.window && changed.has("time") && (state.time < from || state.time > to)) {
    const start = Math.max(state.time - (to - from) / 4, 0);
    change({ window: [start, start + to - from] });
  }
  draw();
});
