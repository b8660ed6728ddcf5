// Each project's held changes. They are loaded only when asked for, so nothing shifts while it is being read.

import { call } from "./api.js";
import { confirmFirst } from "./confirm.js";
import { button, complain, fill, make, toast } from "./dom.js";
import { baseName, plural } from "./format.js";

const SHADES = { "+": ".plus", "-": ".minus", "@": ".place" };

function confirmDiscard(held, path) {
  const effect = "The command's work there is deleted, and stile undo does not bring it back.";
  confirmFirst("Discard", path ?? `All that is held in ${held.project}`, effect, () =>
    held.act("discard", path),
  );
}

function buttons(held, path) {
  const kind = path ? ".quiet" : "";
  const ending = path ? "" : " all";
  const both = [
    // The second half of a double click would land on the next change.
    button(`${kind}.apply`, ({ detail }) => detail < 2 && held.act("apply", path), `Apply${ending}`),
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
    open &&
      make(
        "p.remark",
        "A run under review was still open. Once it has ended, read these again to apply or discard them.",
      ),
    error ? make("p.remark", error) : make("ul.rows", changes.map(row.bind(null, held))),
  );
}

async function read(onlyProject) {
  const all = [];
  for (const project of (await call("GET", "changes")).projects) {
    if (onlyProject && project !== onlyProject) continue;
    const shown = await call("POST", "changes/show", { project }).catch((cause) => ({
      error: cause.message,
    }));
    if (shown.error || shown.changes.length) all.push({ project, ...shown });
  }
  return all;
}

const nothingHeld = () =>
  make(
    "div.box.empty",
    make("h3", "Nothing is held"),
    make("p", "To see every change before it lands, use ", make("code", "stile run --review")),
  );

export class HeldChanges {
  #node;
  #project;
  #loads = 0;

  constructor(node) {
    this.#node = node;
  }

  // Those of every project, unless one is given. `notices` go at the top.
  async load(project, notices = []) {
    const mine = ++this.#loads;
    // What was read before may no longer be so.
    this.#node.inert = true;
    if (!this.#node.firstChild || project !== this.#project)
      fill(this.#node, make("p.box.empty", "Reading the changes…"));
    this.#project = project;
    const drawOne = (held) => draw({ ...held, act: (verb, path) => this.#act(verb, held, path) });
    const parts = await read(project).then(
      (all) => (all.length ? all.map(drawOne) : nothingHeld()),
      (error) => make("p.box.remark", `The changes could not be read: ${error.message}`),
    );
    if (mine !== this.#loads) return;
    fill(
      this.#node,
      make(
        "div.verbs",
        button(".quiet.reload", () => this.load(project), "Read them again"),
      ),
      notices.map((line) => make("p.box.remark", line)),
      parts,
    );
    this.#node.inert = false;
  }

  async #act(verb, { project, stamp }, path) {
    this.#node.inert = true;
    const reply = await call("POST", `changes/${verb}`, { project, stamp, path }).catch(complain);
    if (reply) {
      const words = verb === "apply" ? `Applied ${reply.done}` : `Discarded ${reply.done}`;
      if (reply.failed) toast(`${words}; ${reply.failed} could not be. The causes are at the top.`, true);
      else toast(verb === "apply" && reply.done ? `${words}. To take it back: stile undo` : words);
    }
    this.load(this.#project, reply?.notices.split("\n").filter(Boolean));
  }
}
