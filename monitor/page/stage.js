// The 3D view, which viser draws in a frame. Names and camera images stay on this page, as text.

import { PAGE } from "./connection.js";
import { byId, make, redraw, seconds, setText } from "./dom.js";
import { change, state, watch } from "./state.js";

const figures = new Map();
let frame = null;

function layerSwitch(name) {
  const shown = !state.hiddenLayers.includes(name);
  const others = state.hiddenLayers.filter((other) => other !== name);
  const onchange = () => change({ hiddenLayers: shown ? [...others, name] : others });
  return make("label", {}, make("input", { type: "checkbox", checked: shown, onchange }), name);
}

function drawImages(images) {
  for (const [topic, figure] of figures)
    figure.hidden = !images.some((image) => image.topic === topic);
  for (const { topic, time, url } of images) {
    if (!figures.has(topic)) {
      const figure = make("figure", {}, make("img", { alt: topic }), make("figcaption"));
      figure.onclick = () => figure.classList.toggle("large");
      figures.set(topic, byId("images").appendChild(figure));
    }
    const [image, caption] = figures.get(topic).children;
    if (url && image.src !== url) image.src = url;
    setText(caption, `${topic.replace(/^camera\//, "")}, ${seconds(time, 1)}`);
  }
}

watch("middle frame hiddenLayers", () => {
  if (state.middle !== "stage" || !state.frame) return;
  if (!frame) {
    const dark = matchMedia("(prefers-color-scheme: dark)").matches ? "?darkMode" : "";
    frame = byId("stage").appendChild(
      make("iframe", { src: `scene/${PAGE}${dark}`, title: "3D view" }),
    );
  }
  const { layers, images } = state.frame;
  redraw(byId("layers"), [layers, state.hiddenLayers], () => layers.map(layerSwitch));
  drawImages(images);
});
