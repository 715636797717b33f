// Two sockets: a Stop on `control` never waits behind a slow answer on `data`.

import { change, setMission, state, watch } from "./state.js";

/** Names this page, so that its 3D view shows its moment and not another page's. */
export const PAGE = crypto.getRandomValues(new Uint32Array(2)).join("");

const RETRY_MS = 1000;
const FRAME_MS = 40;
const POLL_MS = 200;
const TIMELINE_MS = 250;

const sockets = {};

function connect(name, path, receive) {
  const socket = new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  socket.onopen = () => {
    sockets[name] = socket;
    if (name === "data") [waiting, outdated] = [false, true];
    change({ [name]: true });
  };
  socket.onclose = () => {
    delete sockets[name];
    change({ [name]: false });
    setTimeout(() => connect(name, path, receive), RETRY_MS);
  };
}

/** A command that cannot be sent now is dropped. It must never act at some later time. */
export function command(action, details = {}) {
  sockets.control?.send(JSON.stringify({ action, ...details }));
}

let waiting = false;
let outdated = true;
let askedAt = 0;
let timelineAt = 0;
let timelineKey = "";

/** One question is open at a time, so a slow record makes the page skip frames and not lag. */
function ask() {
  const now = performance.now();
  const growing = state.frame ? state.frame.growing : Boolean(state.run || state.mission.recorded);
  const due = outdated ? FRAME_MS : growing ? POLL_MS : Infinity;
  if (waiting || !sockets.data || document.hidden || now - askedAt < due) return;
  const { time, event, nudge, chosen, busy, list, hiddenLayers } = state;
  const question = { time, event, nudge, node: chosen ?? busy, listed: list, hidden: hiddenLayers };
  question.scene = state.middle === "stage";
  const span = { window: state.window, width: innerWidth };
  const moved = JSON.stringify(span) !== timelineKey;
  const behind = state.timeline?.end !== state.frame?.end;
  outdated = false;
  if (moved || (behind && now - timelineAt > TIMELINE_MS)) {
    [question.timeline, timelineKey, timelineAt] = [span, JSON.stringify(span), now];
  } else if (behind) outdated = true;
  [waiting, askedAt, state.nudge] = [true, now, 0];
  sockets.data.send(JSON.stringify(question));
}

function takeAnswer({ frame, timeline, moved }) {
  waiting = false;
  if (!frame) return;
  const images = new Map(state.frame?.images.map((image) => [image.topic, image]));
  for (const image of frame.images) image.url ??= images.get(image.topic)?.url;
  change({ frame, ...(timeline && { timeline }), ...moved });
  outdated ||= state.timeline?.end !== frame.end;
}

function takeNews({ mission, ...rest }) {
  if (mission) setMission(mission);
  change(rest);
}

export function start() {
  connect("control", "control", takeNews);
  connect("data", `data/${PAGE}`, takeAnswer);
  watch("mission run time event nudge chosen busy list middle hiddenLayers window", () => {
    outdated = true;
    ask();
  });
  addEventListener("resize", () => (outdated = true));
  setInterval(ask, FRAME_MS / 2);
}
