// The tabs and the keyboard.

import { SPANS } from "./card.js";
import { loadChanges } from "./changes.js";
import { byId } from "./dom.js";
import { cardForKey, moveSelection } from "./questions.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

function showPanel(name) {
  for (const tab of tabs) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== name;
    tab.ariaSelected = String(!panel.hidden);
  }
  if (name === "changes") loadChanges();
}

const KEYS = new Map([
  ["a", () => cardForKey()?.answer("allow")],
  ["r", () => cardForKey()?.answer("read")],
  ["d", () => cardForKey()?.answer("deny")],
  ["w", () => cardForKey()?.toggleDomain()],
  ...Object.keys(SPANS).map((span, index) => [String(index + 1), () => cardForKey()?.choose(span)]),
  ["j", () => moveSelection(1)],
  ["k", () => moveSelection(-1)],
  ["t", () => showPanel("traffic")],
  ["u", () => showPanel("rules")],
  ["s", () => showPanel("secrets")],
  ["c", () => showPanel("changes")],
  ["?", () => byId("keys").showModal()],
  [
    "/",
    () => {
      showPanel("traffic");
      byId("search").focus();
    },
  ],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("[type=search], .filters select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = KEYS.get(event.key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}

export function startControls() {
  for (const tab of tabs) tab.onclick = () => showPanel(tab.getAttribute("aria-controls"));
  byId("show-keys").onclick = KEYS.get("?");
  document.addEventListener("keydown", onKey);
  showPanel("traffic");
}
