// Redraws lists without taking a click, the focus or a selection from the reader.

import { make, spell } from "./dom.js";

// How long a list stays still after the mouse has moved over it.
const AIMING_MS = 700;

const drawn = new WeakMap();

// A row stays, untouched, for as long as its item is the same. So an item must hold all that its row depends
// on. Gives the rows.
export function drawList(list, items, makeRow) {
  const before = drawn.get(list) ?? new Map();
  const rows = new Map();
  const all = items.map((item) => {
    let key = JSON.stringify(item);
    while (rows.has(key)) key += "+";
    return rows.set(key, before.get(key) ?? makeRow(item)).get(key);
  });
  drawn.set(list, rows);
  const focused = document.activeElement;
  const wanted = new Set(all);
  for (const row of [...list.children]) if (!wanted.has(row)) row.remove();
  let next = list.firstElementChild;
  for (const row of all) {
    if (row === next) next = row.nextElementSibling;
    else list.insertBefore(row, next);
  }
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
  return all;
}

// The same, with lines of text after the rows.
export function drawRows(list, items, makeRow, remarks) {
  return drawList(list, [...items, ...remarks.filter(Boolean)], (item) =>
    typeof item === "string" ? make("li.empty", make("p", spell(item))) : makeRow(item),
  );
}

export const isInUse = (row) =>
  row.contains(document.activeElement) ||
  row.querySelector("details[open]") !== null ||
  (!getSelection().isCollapsed && getSelection().containsNode(row, true));

// Gives a function that calls `draw`, but not while the pointer is pressed in `region` or is aiming there.
export function steadily(region, draw) {
  let isPressed = false;
  let moved = -Infinity;
  let timer;
  region.addEventListener("pointerdown", ({ button }) => {
    isPressed = button === 0;
  });
  region.addEventListener("pointermove", ({ buttons }) => {
    isPressed &&= buttons > 0;
    moved = performance.now();
  });
  for (const ending of ["pointerup", "pointercancel"])
    addEventListener(ending, () => {
      isPressed = false;
    });
  return function attempt() {
    clearTimeout(timer);
    const isAiming = region.matches(":hover") && performance.now() - moved < AIMING_MS;
    if (isPressed || isAiming) timer = setTimeout(attempt, 100);
    else draw();
  };
}
