// Moves the moment on show: playing a record, and keeping up with a live run. It never moves a robot.

import { byId, seconds, setText } from "./dom.js";
import { change, state, watch } from "./state.js";

/** A record grows a few times a second. Staying up to this far behind makes its motion smooth. */
const LAG = 0.5;
const PERIOD_MS = 40;

let before = performance.now();

function advance() {
  const passed = (performance.now() - before) / 1000;
  before = performance.now();
  if (!state.frame) return;
  const { end, growing } = state.frame;
  if (state.live) {
    const speed =
      growing && state.run?.phase === "running" && !state.run.hold ? state.run.speed : 0;
    const time = speed
      ? Math.min(Math.max(state.time + passed * speed, end - LAG * speed), end)
      : end;
    if (time !== state.time) change({ time });
  } else if (state.playing) {
    const time = Math.min(state.time + passed * byId("rate").value, end);
    change({ time, playing: time < end, live: time === end && growing });
  }
}

function togglePlaying() {
  const time = state.time < state.frame.end ? state.time : 0;
  change({ time, event: null, playing: !state.playing, live: false });
}

const nudge = (step) => change({ nudge: state.nudge + step, live: false, playing: false });

export const goLive = () => change({ live: true, playing: false, event: null });

byId("play").onclick = togglePlaying;
byId("earlier").onclick = () => nudge(-1);
byId("later").onclick = () => nudge(1);
byId("live").onclick = goLive;
setInterval(advance, PERIOD_MS);

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey)
    return;
  const action = {
    "/": () => byId("search").focus(),
    ...(state.frame && { ",": () => nudge(-1), ".": () => nudge(1) }),
    ...(state.frame && !event.target.matches("button, summary") && { " ": togglePlaying }),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

watch("frame time playing live", () => {
  byId("time-panel").hidden = !state.frame;
  if (!state.frame) return;
  setText(byId("play"), state.playing ? "Freeze" : "Play");
  setText(byId("clock"), `${seconds(state.time)} of ${seconds(state.frame.end)}`);
  Object.assign(byId("live"), { hidden: !state.frame.growing, ariaPressed: state.live });
});
