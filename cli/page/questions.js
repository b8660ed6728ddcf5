// The open questions, the oldest first, and which of them the keys answer.

import { Card, SETTLING_MS } from "./card.js";
import { byId, setText } from "./dom.js";

const cards = new Map();
const places = new WeakMap();
let selected = null;
// Keys that came after an answer, before another card had the outline. They are early for the next one.
let early = { acts: [], until: 0 };

function select(card) {
  selected?.node.classList.remove("selected");
  selected = card;
  selected?.node.classList.add("selected");
  if (!card || card.isAnswered) return;
  for (const act of early.acts.splice(0)) if (performance.now() < early.until) act(card, false);
}

export function unsettleAll() {
  for (const card of cards.values()) card.unsettle();
}

function unsettleMoved() {
  for (const card of cards.values()) {
    if (places.get(card) !== card.place) card.unsettle();
    places.set(card, card.place);
  }
}

// For a change that may scroll the page or the column, which moves even the cards above it.
function unsettlingScrolled(change) {
  const top = (card) => card.node.getBoundingClientRect().top;
  const before = new Map([...cards.values()].map((card) => [card, top(card)]));
  change();
  for (const card of cards.values()) if (before.get(card) !== top(card)) card.unsettle();
}

function reveal(card) {
  card.node.scrollIntoView({ block: "nearest" });
  if (!card.isInSight) card.node.scrollIntoView();
}

function changed() {
  document.title = cards.size ? `(${cards.size}) stile` : "stile";
  setText(byId("question-count"), cards.size);
  byId("question-count").hidden = !cards.size;
  byId("no-questions").hidden = cards.size > 0;
  unsettleMoved();
}

export function showQuestion(session, question) {
  const key = `${session}/${question.id}`;
  if (cards.has(key)) return cards.get(key).update(question);
  const card = new Card(question);
  card.node.addEventListener("focusin", () => select(card));
  unsettlingScrolled(() => {
    if (!cards.size) select(card);
    cards.set(key, card);
    byId("questions").append(card.node);
    changed();
    if (![...cards.values()].some((each) => each.isInSight)) reveal(selected ?? card);
  });
}

// The outline goes on to the next card after an answer that was given here. If a question goes for any other
// cause, a key may still be on its way to it, however late, so no card has the outline.
function remove(key) {
  const card = cards.get(key);
  const index = [...cards.keys()].indexOf(key);
  card.node.remove();
  cards.delete(key);
  if (card !== selected) return;
  const rest = [...cards.values()];
  early.until = performance.now() + SETTLING_MS;
  select(card.isAnswered ? (rest[index] ?? rest.at(-1)) : null);
  selected?.unsettle();
  if (selected) reveal(selected);
}

// Without an id, all of that session's.
export function closeQuestions(session, id) {
  unsettlingScrolled(() => {
    for (const key of cards.keys())
      if (id ? key === `${session}/${id}` : key.startsWith(`${session}/`)) remove(key);
    changed();
  });
}

export function moveSelection(step) {
  const all = [...cards.values()];
  const next = selected ? all[all.indexOf(selected) + step] : all[0];
  if (!next) return;
  select(next);
  next.node.focus({ preventScroll: true });
  reveal(next);
}

// Calls `act` with the outlined card, and whether the key came in time to be meant for it. A key that finds no
// card outlined, or that card's host out of sight, only brings one into view.
export function pressOnCard(act) {
  if (!cards.size || selected?.isAnswered) {
    const now = performance.now();
    early = { acts: [...(cards.size || now < early.until ? early.acts : []), act], until: now + SETTLING_MS };
    return;
  }
  if (!selected?.isInSight) {
    select(selected ?? cards.values().next().value);
    reveal(selected);
    selected.unsettle();
  }
  act(selected, selected.takesPress());
}

new ResizeObserver(unsettleMoved).observe(byId("questions"));
document.addEventListener("visibilitychange", unsettleAll);
// Keys that were meant for another window. A click on a card that brings this one forward is meant.
addEventListener("focus", () => byId("questions").matches(":hover") || unsettleAll());
setInterval(() => {
  for (const card of cards.values()) card.update();
}, 1000);
