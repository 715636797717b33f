// A scrolling list that has elements only for the rows in sight, so its length costs nothing.

import { make } from "./dom.js";

const HEIGHT = 24;
const SPARE = 6;

export class Rows {
  /** `describe(index)` gives all that a row shows, and `build` makes its element from that. */
  constructor(element, describe, build) {
    Object.assign(this, { element, describe, build, count: 0, shown: new Map() });
    this.length = element.appendChild(make("div"));
    element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(element);
  }

  draw(count = this.count) {
    this.count = count;
    this.length.style.height = `${count * HEIGHT}px`;
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / HEIGHT) - SPARE);
    const end = Math.min(count, Math.ceil((scrollTop + clientHeight) / HEIGHT) + SPARE);
    for (const [index, { row }] of this.shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.shown.delete(index);
    }
    for (let index = first; index < end; index++) this.#drawRow(index);
  }

  /** Scrolls, if it must, to bring a row into sight. */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const top = index * HEIGHT;
    if (top >= scrollTop && top + HEIGHT <= scrollTop + clientHeight) return;
    this.element.scrollTop = top - clientHeight / 2;
    this.draw();
  }

  #drawRow(index) {
    const looks = this.describe(index);
    const key = JSON.stringify(looks);
    const old = this.shown.get(index);
    if (old?.key === key) return;
    const row = this.build(looks);
    row.style.top = `${index * HEIGHT}px`;
    if (old) old.row.replaceWith(row);
    else this.element.append(row);
    this.shown.set(index, { row, key });
  }
}
