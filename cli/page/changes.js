// Each project's held changes. They are loaded only when asked for, so nothing shifts while it is being read.

import { call } from "./api.js";
import { confirmFirst } from "./confirm.js";
import { button, byId, complain, fill, make, toast } from "./dom.js";
import { baseName, plural } from "./format.js";

const SHADES = { "+": ".plus", "-": ".minus", "@": ".place" };

let loads = 0;
let refusals = [];

async function act(verb, { project, stamp }, path) {
  byId("changes").inert = true;
  try {
    const { done, failed, notices } = await call("POST", `changes/${verb}`, { project, stamp, path });
    refusals = notices.split("\n").filter(Boolean);
    const words = verb === "apply" ? `Applied ${done}` : `Discarded ${done}`;
    if (failed) toast(`${words}; ${failed} could not be. The causes are at the top.`, true);
    else toast(verb === "apply" && done ? `${words}. To take it back: stile undo` : words);
  } catch (error) {
    complain(error);
  }
  loadChanges();
}

function confirmDiscard(held, path) {
  const effect = "The command's work there is deleted, and stile undo does not bring it back.";
  confirmFirst("Discard", path ?? `All that is held in ${held.project}`, effect, () =>
    act("discard", held, path),
  );
}

function buttons(held, path) {
  const kind = path ? ".quiet" : "";
  const ending = path ? "" : " all";
  const both = [
    // The second half of a double click would land on the next change.
    button(`${kind}.apply`, ({ detail }) => detail < 2 && act("apply", held, path), `Apply${ending}`),
    button(`${kind}.discard`, () => confirmDiscard(held, path), `Discard${ending}`),
  ];
  return !held.open && make("div.verbs", both);
}

function drawText(text) {
  const lines = text.split("\n").filter(Boolean);
  const draw = (line) => make(`code${SHADES[line[0]] ?? ""}`, line.replaceAll("\t", "    "));
  const node = make("div.diff");
  for (const line of lines) node.append(draw(line));
  return lines.length > 0 && node;
}

function row(held, { path, change, kind, note, conflicts, text }) {
  const isMarked = conflicts || (kind && kind !== "git");
  return make(
    "li.change",
    make(
      "div.row",
      make(`span.badge${{ added: ".allow", removed: ".deny" }[change] ?? ""}`, change),
      make("div.grow", make("code.path", path), note && make(isMarked ? "p.note.marked" : "p.note", note)),
      path !== "." && buttons(held, path),
    ),
    drawText(text),
  );
}

function draw(held) {
  const { project, changes, open, error } = held;
  return make(
    "div.box",
    make(
      "div.caption",
      make("h3", baseName(project)),
      make("span", project, changes && ` · ${plural(changes.length, "change")}`),
      changes && buttons(held),
    ),
    open && make("p.remark", "A run under review is still open. End it to apply or discard these."),
    error ? make("p.remark", error) : make("ul.rows", changes.map(row.bind(null, held))),
  );
}

export async function loadChanges() {
  const mine = ++loads;
  const all = [];
  let failure = null;
  // What was read before may no longer be so.
  byId("changes").inert = true;
  if (!byId("changes").firstChild) fill(byId("changes"), make("p.box.empty", "Reading the changes…"));
  try {
    for (const project of (await call("GET", "changes")).projects) {
      const shown = await call("POST", "changes/show", { project }).catch((cause) => ({
        error: cause.message,
      }));
      if (shown.error || shown.changes.length) all.push({ project, ...shown });
    }
  } catch (error) {
    failure = make("p.box.remark", `The changes could not be read: ${error.message}`);
  }
  if (mine !== loads) return;
  const none = make(
    "div.box.empty",
    make("h3", "Nothing is held"),
    make("p", "To see every change before it lands, use ", make("code", "stile run --review")),
  );
  fill(
    byId("changes"),
    make("div.verbs", button(".quiet.reload", loadChanges, "Read them again")),
    refusals.map((line) => make("p.box.remark", line)),
    failure ?? (all.length ? all.map(draw) : none),
  );
  byId("changes").inert = false;
  refusals = [];
}
