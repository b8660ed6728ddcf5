// The one way that text reaches the page. It is never parsed as markup, and it can hide nothing.

// Controls, direction marks, whatever has no glyph, and blanks other than the space.
const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const visible = (text) =>
  String(text).replace(UNSEEN, (c) => `\\u{${c.codePointAt(0).toString(16).toUpperCase()}}`);

export const byId = (id) => document.getElementById(id);

export function setText(node, text) {
  // Writing the same text again would end a selection in it.
  if (node.textContent !== visible(text)) node.textContent = visible(text);
}

// Children are nodes or strings. Those that are null, false or empty are left out.
export function fill(node, ...children) {
  node.replaceChildren(
    ...children
      .flat()
      .filter(Boolean)
      .map((child) => (child instanceof Node ? child : visible(child))),
  );
  return node;
}

// `kind` is a tag and its classes: "span.badge.deny".
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...children);
}

export const button = (kind, onclick, ...children) =>
  Object.assign(make(`button${kind}`, ...children), { type: "button", onclick });

export const option = (value, label) => Object.assign(make("option", label), { value });

// For stile's own messages, in which `backticks` mark code.
export const spell = (text) => text.split("`").map((part, index) => (index % 2 ? make("code", part) : part));

// From pairs of a name and a node. Those with no node are left out.
export const facts = (pairs) =>
  make(
    "dl.facts",
    pairs.flatMap(([name, value]) => (value ? [make("dt", name), make("dd", value)] : [])),
  );

let toastTimer;

export function toast(text, failed = false) {
  const node = byId("toast");
  node.hidden = false;
  node.classList.toggle("failed", failed);
  setText(node, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(
    () => {
      node.hidden = true;
    },
    failed ? 10000 : 4000,
  );
}

export const complain = (error) => toast(error.message, true);

// Gives a function that runs `work` after `delay`, once however often it is called meanwhile.
export function batched(delay, work) {
  let timer = null;
  return () => {
    if (timer) return;
    timer = setTimeout(() => {
      timer = null;
      work();
    }, delay);
  };
}
