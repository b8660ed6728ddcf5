// The rules and exceptions of every proxy, with a way to revoke those that can be.

import { callProxy } from "./api.js";
import { confirmFirst } from "./confirm.js";
import { button, byId, complain, make, setText, toast } from "./dom.js";
import { baseName, clientName, moment } from "./format.js";
import { drawRows, steadily } from "./lists.js";
import { hasBrokenRules, statuses } from "./problems.js";
import { proxies, proxyName, Survey } from "./proxies.js";

const ACTIONS = ["allow", "ask", "deny"];

const drawSteadily = steadily(byId("rules"), draw);

export const rules = new Survey("rules", drawSteadily);
statuses.watch(drawSteadily);

function confirmRevoke({ text, action, client, effect, revoke }) {
  const subject = client ? `${text}, for ${client}` : text;
  const warning = action === "allow" ? "" : " What it held back may then be allowed.";
  confirmFirst("Revoke", subject, effect + warning, async () => {
    await callProxy(...revoke).then(() => toast(`Revoked: ${subject}`), complain);
    rules.load();
  });
}

function row(entry) {
  const { action, text, client, notes, revoke } = entry;
  return make(
    "li.row",
    make(`span.badge.action.${ACTIONS.includes(action) ? action : "secret"}`, action),
    make(
      "div.grow",
      make("code", text.startsWith(`${action} `) ? text.slice(action.length).trim() : text),
      make("p.note", [client && `only for ${client}`, ...notes].filter(Boolean).join(" · ")),
    ),
    revoke && button(".quiet", () => confirmRevoke(entry), "Revoke"),
  );
}

const describeException = (session, { id, action, text, client, until }) => ({
  action,
  text,
  client: clientName(client),
  notes: [proxyName(session), until ? `until ${moment(until)}` : "until the proxy stops"],
  effect: "This ends the answer now.",
  revoke: [session, "DELETE", `exceptions/${id}`],
});

function describeRule(sessions, { action, source, text, line, reason, until, client, revocable }) {
  const able = sessions.find((session) => !hasBrokenRules(session));
  return {
    action,
    text,
    client: clientName(client),
    notes: [
      line ? `${baseName(source)}:${line}` : source,
      sessions.length < rules.replies.length && `only in ${sessions.map(proxyName).join(", ")}`,
      until && `${Date.parse(until) < Date.now() ? "ended" : "until"} ${moment(until)}`,
      reason,
    ],
    effect: `This removes it from ${source}.`,
    revoke: revocable && able && [able, "POST", "rules/revoke", { source, text, client }],
  };
}

// Proxies share the user's file, whose rules are listed once.
function mergeRules(replies) {
  const merged = new Map();
  for (const { session, rules, client_rules = [] } of replies) {
    for (const rule of [...rules, ...client_rules]) {
      const key = [rule.source, rule.line, rule.text, rule.client].join();
      if (!merged.has(key)) merged.set(key, { rule, sessions: new Set() });
      merged.get(key).sessions.add(session);
    }
  }
  return [...merged.values()].map(({ rule, sessions }) => describeRule([...sessions], rule));
}

function draw() {
  const { replies, gaps } = rules;
  const listed = mergeRules(replies);
  const exceptions = replies.flatMap(({ session, exceptions }) =>
    exceptions.map((each) => describeException(session, each)),
  );
  const defaults = [...new Set(replies.map((reply) => reply.default))];
  const noRules = proxies.size
    ? "No rules yet. Add one with `stile allow HOST`"
    : "No proxy is running. To list the rules, use `stile rules`";
  setText(byId("default"), defaults.length ? `Anything else: ${defaults.join(" or ")}` : "");
  drawRows(
    byId("exception-list"),
    exceptions,
    row,
    gaps.length || exceptions.length ? gaps : ["None are in force."],
  );
  drawRows(byId("rule-list"), listed, row, gaps.length || listed.length ? gaps : [noRules]);
}
