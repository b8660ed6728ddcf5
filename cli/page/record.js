// One traffic record, as a row that opens.

import { facts, make } from "./dom.js";
import { realValues } from "./filter.js";
import { bytes, clientName, day, hostName, timeOfDay } from "./format.js";
import { hasLostWorker } from "./problems.js";
import { proxies, proxyName } from "./proxies.js";

const FATES = {
  caught: "stile kept it from this host",
  exposed: "this host is pinned, and was sent that key",
};

function outcome({ reason, open, status, session, time }) {
  if (open) return proxies.has(session) && !hasLostWorker(session, time) ? "open" : "no end recorded";
  return reason === "allowed" ? status : reason?.replaceAll("_", " ");
}

function details(record) {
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
    "Real value": realValues(record)
      .map(({ name, fate }) => `The agent has the real value of ${name}; ${FATES[fate]}.`)
      .join(" "),
    Guarded: record.guarded && `Held back: something from ${record.guarded.join(", ")}`,
    Took: !record.open && `${record.duration_ms} ms`,
    Proxy: proxyName(record.session),
  };
  return facts(Object.entries(all).map(([name, value]) => [name, value && make("code", value)]));
}

function badges(record) {
  return [
    clientName(record.client) && make("span.badge", `client ${record.client}`),
    record.secrets
      ?.filter((name) => !record.found?.includes(name))
      .map((name) => make("span.badge.secret", name)),
    realValues(record).map(({ name, fate }) => make("span.badge.ask", `real ${name} ${fate}`)),
    record.guarded && make("span.badge.ask", "guarded"),
  ].flat();
}

// All that a row depends on, for drawList.
export const describeRecord = (record) => ({
  record,
  outcome: outcome(record),
  date: day(record.time),
  proxy: proxyName(record.session),
});

export const timeCell = (time, date) => make("time.note", date && make("span.date", date), timeOfDay(time));

export function recordRow({ record, outcome, date, times }) {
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
      record.actions && make("code.note.actions", record.actions.join(", ")),
      badges(record),
      times > 1 && make("span.badge", `${times} times`),
    ),
    make("span.note.outcome", outcome),
    // An early record has only the bytes of its first second.
    make("span.note.sizes", !open && `↑ ${bytes(record.bytes_up ?? 0)}`),
    make("span.note.sizes.down", !open && `↓ ${bytes(record.bytes_down ?? 0)}`),
  );
  return make("li", make("details", summary, details(record)));
}
