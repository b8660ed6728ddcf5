// The rules and exceptions of every proxy, each with a way to revoke it.

import { callProxy } from "./api.js";
import { button, byId, complain, fillRows, make, setText, toast } from "./dom.js";
import { baseName, moment } from "./format.js";
import { fromEachProxy, proxyName } from "./proxies.js";

const ACTIONS = ["allow", "ask", "deny"];

// Asks first, since the list can shift under the pointer.
function confirmRevoke({ text, action }, effect, revoke) {
  const dialog = byId("confirm");
  setText(byId("confirm-rule"), text);
  setText(
    byId("confirm-effect"),
    action === "allow" ? effect : `${effect} What it held back may then be allowed.`,
  );
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue === "revoke")
      revoke()
        .then(() => toast(`Revoked: ${text}`), complain)
        .then(loadRules);
  };
  dialog.showModal();
}

function row(entry, notes, effect, revoke) {
  const { action, text } = entry;
  return make(
    "li.row",
    make(`span.badge.action.${ACTIONS.includes(action) ? action : "secret"}`, action),
    make(
      "div.grow",
      make("code", text.startsWith(`${action} `) ? text.slice(action.length).trim() : text),
      make("p.note", notes.filter(Boolean).join(" · ")),
    ),
    button(".quiet", () => confirmRevoke(entry, effect, revoke), "Revoke"),
  );
}

function exceptionRow(session, exception) {
  const until = exception.until ? `until ${moment(exception.until)}` : "until the proxy stops";
  return row(exception, [proxyName(session), until], "This ends the answer now.", () =>
    callProxy(session, "DELETE", `exceptions/${exception.id}`),
  );
}

function ruleRow(session, rule) {
  const { source, text, line, reason, until } = rule;
  const ends = until && `${Date.parse(until) < Date.now() ? "ended" : "until"} ${moment(until)}`;
  return row(rule, [`${baseName(source)}:${line}`, ends, reason], `This removes it from ${source}.`, () =>
    callProxy(session, "POST", "rules/revoke", { source, text }),
  );
}

function draw(replies) {
  // Proxies share the user's file, whose rules are listed once.
  const rules = new Map(
    replies.flatMap(({ session, rules }) =>
      rules.map((rule) => [[rule.source, rule.line, rule.text].join(), ruleRow(session, rule)]),
    ),
  );
  const exceptions = replies.flatMap(({ session, exceptions }) =>
    exceptions.map((each) => exceptionRow(session, each)),
  );
  const defaults = [...new Set(replies.map((reply) => reply.default))];
  setText(byId("default"), defaults.length ? `Anything else: ${defaults.join(" or ")}` : "");
  fillRows(byId("exception-list"), exceptions, "None are in force.");
  const whenEmpty = replies.length
    ? ["No rules yet. Add one with ", make("code", "stile allow HOST")]
    : ["No proxy is running. To list the rules, use ", make("code", "stile rules")];
  fillRows(byId("rule-list"), [...rules.values()], ...whenEmpty);
}

export const loadRules = fromEachProxy("rules", draw);
