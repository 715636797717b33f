// Starts the panels, and chooses what they show first.

import { start } from "./connection.js";
import "./controls.js";
import { byId, tabs } from "./dom.js";
import { startInspector } from "./inspector.js";
import "./player.js";
import "./stage.js";
import { change, state, visit, watch } from "./state.js";
import "./timeline.js";
import "./tree.js";

const showMiddle = tabs(byId("middle"), (middle) => change({ middle }));
const showList = tabs(byId("lists"), (list) => change({ list }));
const stageTab = document.querySelector("[aria-controls=stage]");

stageTab.hidden = true;
showMiddle("source");
showList("variables");
startInspector(() => showMiddle("source"));
start();

let opened = false;

watch("frame", () => {
  const { layers, failure } = state.frame;
  if (stageTab.hidden && layers.length) {
    stageTab.hidden = false;
    if (location.hash !== "#source") showMiddle("stage");
  }
  if (!opened && failure && state.live) visit(failure);
  opened ||= !state.frame.growing;
});
