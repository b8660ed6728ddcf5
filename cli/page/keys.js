// The keyboard.

import { SPANS } from "./card.js";
import { byId } from "./dom.js";
import { moveSelection, pressOnCard, unsettleAll } from "./questions.js";
import { showTab } from "./tabs.js";

const onCard = (act) => () => pressOnCard(act);
const answer = (verdict) => onCard((card, isInTime) => isInTime && card.answer(verdict));

const QUESTION_KEYS = new Map([
  ["a", answer("allow")],
  ["r", answer("read")],
  ["d", answer("deny")],
  ["w", onCard((card, isInTime) => card.toggleDomain(isInTime))],
  ...Object.keys(SPANS).map((span, index) => [
    String(index + 1),
    onCard((card, isInTime) => card.choose(span, isInTime)),
  ]),
  ["j", () => moveSelection(1)],
  ["k", () => moveSelection(-1)],
]);

const PAGE_KEYS = new Map([
  ["t", () => showTab("traffic")],
  ["n", () => showTab("runs")],
  ["u", () => showTab("rules")],
  ["s", () => showTab("secrets")],
  ["c", () => showTab("changes")],
  ["?", () => byId("keys").showModal()],
  [
    "/",
    () => {
      showTab("traffic");
      byId("search").focus();
    },
  ],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("[type=search], select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  // Whoever types a word thinks that a field has the focus, and does not mean its letters as answers.
  if (/^\S$/u.test(key) && !QUESTION_KEYS.has(key)) unsettleAll();
  const action = QUESTION_KEYS.get(key) ?? PAGE_KEYS.get(key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}

export function startKeys() {
  byId("show-keys").onclick = PAGE_KEYS.get("?");
  document.addEventListener("keydown", onKey);
}
