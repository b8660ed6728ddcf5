// One traffic record, as a row that opens.

import { facts, make } from "./dom.js";
import { bytes, clientName, day, hostName, timeOfDay } from "./format.js";
import { proxies, proxyName } from "./proxies.js";

// A real value leaves only where the stand-in would have been swapped for it.
function realValues({ found = [], secrets = [] }) {
  return {
    caught: found.filter((name) => !secrets.includes(name)),
    pinned: found.filter((name) => secrets.includes(name)),
  };
}

function outcome({ reason, open, status, session }) {
  if (open) return proxies.has(session) ? "open" : "no end recorded";
  return reason === "allowed" ? status : reason?.replaceAll("_", " ");
}

function details(record) {
  const { caught, pinned } = realValues(record);
  const all = {
    Request: record.method && `${record.method} ${record.path}`,
    Status: record.status,
    Actions: record.actions?.join(", "),
    Cause: record.detail,
    Fix: record.fix,
    Rule: record.rule,
    From: record.source,
    Client: record.client !== "local" && record.client,
    Address: record.address,
    Secrets: record.secrets?.join(", "),
    Caught:
      caught.length && `The agent has the real value of ${caught.join(", ")}. stile kept it from this host.`,
    Exposed:
      pinned.length && `The agent has the real value of ${pinned.join(", ")}, which is pinned to this host.`,
    Guarded: record.guarded && `Held back: something from ${record.guarded.join(", ")}`,
    Took: !record.open && `${record.duration_ms} ms`,
    Proxy: proxyName(record.session),
  };
  return facts(Object.entries(all).map(([name, value]) => [name, value && make("code", value)]));
}

function badges(record) {
  const { caught, pinned } = realValues(record);
  return [
    clientName(record.client) && make("span.badge", `client ${record.client}`),
    record.secrets?.filter((name) => !pinned.includes(name)).map((name) => make("span.badge.secret", name)),
    caught.map((name) => make("span.badge.ask", `real ${name} caught`)),
    pinned.map((name) => make("span.badge.ask", `real ${name} exposed`)),
    record.guarded && make("span.badge.ask", "guarded"),
  ].flat();
}

// All that a row depends on, for drawList.
export const describeRecord = (record) => ({ record, outcome: outcome(record), date: day(record.time) });

export const timeCell = (time, date) => make("time.note", date && make("span.date", date), timeOfDay(time));

export function recordRow({ record, outcome, date }) {
  const { host, port, verdict, method, path, event, open } = record;
  const summary = make(
    "summary.record",
    timeCell(record.time, date),
    verdict === "deny" ? make("span.badge.deny", "denied") : make("span.badge.allow", "allowed"),
    make(
      "div.where",
      make(
        "strong",
        hostName(host) || (event === "signature" ? "ssh-agent" : "no valid host"),
        host && port !== 443 && make("span.faint", `:${port}`),
      ),
      make("code.note", method ? `${method} ${path}` : event),
      record.actions && make("code.note", record.actions.join(", ")),
      badges(record),
    ),
    make("span.note.outcome", outcome),
    // An early record has only the bytes of its first second.
    make("span.note.sizes", !open && `↑ ${bytes(record.bytes_up ?? 0)}`),
    make("span.note.sizes.down", !open && `↓ ${bytes(record.bytes_down ?? 0)}`),
  );
  return make("li", make("details", summary, details(record)));
}
