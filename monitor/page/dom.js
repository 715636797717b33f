// Makes elements. Text only ever becomes text nodes, so nothing in a mission can become markup.

export const byId = (id) => document.getElementById(id);

/** `make("span.quiet", {title}, "text", child)`. Children that are null or false are left out. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const drawn = new WeakMap();

/** Fills an element anew, unless `what` is as it was: a click or a selection then survives. */
export function redraw(element, what, children) {
  const key = JSON.stringify(what);
  if (drawn.get(element) === key) return false;
  drawn.set(element, key);
  element.replaceChildren(...children().filter(Boolean));
  return true;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Makes a panel's tabs work, and returns the function that shows one. */
export function tabs(panel, shown) {
  const buttons = [...panel.querySelectorAll("[role=tab]")];
  function show(id) {
    for (const button of buttons) {
      const own = button.getAttribute("aria-controls");
      button.ariaSelected = own === id;
      byId(own).hidden = own !== id;
    }
    shown(id);
  }
  for (const button of buttons) button.onclick = () => show(button.getAttribute("aria-controls"));
  return show;
}

/** Seconds as `12.34 s`, or as `3:05.2` from a minute on. */
export function seconds(time, digits = 2) {
  const rounded = Number(time.toFixed(digits));
  if (rounded < 60) return `${rounded.toFixed(digits)} s`;
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

export const fileName = (path) => path.split("/").pop();
