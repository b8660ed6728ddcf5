// The open questions, the oldest first, and which of them the keys answer.

import { Card } from "./card.js";
import { byId, setText } from "./dom.js";

const cards = new Map();
const places = new WeakMap();
let selected = null;

function select(card) {
  selected?.node.classList.remove("selected");
  selected = card;
  selected?.node.classList.add("selected");
}

function unsettleAll() {
  for (const card of cards.values()) card.unsettle();
}

function unsettleMoved() {
  for (const card of cards.values()) {
    const { offsetLeft, offsetTop, offsetHeight } = card.node;
    const place = [offsetLeft, offsetTop, offsetHeight].join();
    if (places.get(card) !== place) card.unsettle();
    places.set(card, place);
  }
}

function changed() {
  if (!selected?.node.isConnected) {
    select(cards.values().next().value);
    selected?.unsettle();
  }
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
  cards.set(key, card);
  byId("questions").append(card.node);
  changed();
}

// Without an id, all of that session's.
export function closeQuestions(session, id) {
  const scrolled = scrollY;
  for (const [key, card] of cards) {
    if (id ? key !== `${session}/${id}` : !key.startsWith(`${session}/`)) continue;
    card.node.remove();
    cards.delete(key);
  }
  // A page that gets shorter may scroll, which moves even the cards above.
  if (scrollY !== scrolled) unsettleAll();
  changed();
}

export function moveSelection(step) {
  const all = [...cards.values()];
  const next = all[all.indexOf(selected) + step];
  if (!next) return;
  select(next);
  next.node.focus({ preventScroll: true });
  next.node.scrollIntoView({ block: "nearest" });
}

// The card for a key to act on. One whose host is out of sight is brought into view instead.
export function cardForKey() {
  if (!selected?.takesPress()) return null;
  const { top, bottom } = selected.node.querySelector(".host").getBoundingClientRect();
  if (top >= 0 && bottom <= innerHeight) return selected;
  selected.node.scrollIntoView();
  selected.unsettle();
  return null;
}

new ResizeObserver(unsettleMoved).observe(byId("questions"));
document.addEventListener("visibilitychange", unsettleAll);
setInterval(() => {
  for (const card of cards.values()) card.update();
}, 1000);
