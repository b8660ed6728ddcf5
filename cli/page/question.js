// What a question asks, and what an answer to it means, in words.

import { facts, make } from "./dom.js";
import { clientName, hostName } from "./format.js";
import { proxyName } from "./proxies.js";

export const TIMES = { "15m": "15 minutes", "1h": "1 hour", "8h": "8 hours", "1d": "1 day" };

// The registrable domain stands out, since that is who receives the data.
export function title({ about, host, port, domain }) {
  if (about === "signature" && !port) return make("h3.host", "git");
  const split = domain && host.endsWith(domain) ? host.length - domain.length : 0;
  return make(
    "h3.host",
    make("span.faint", host.slice(0, split)),
    hostName(host.slice(split)),
    make("span.faint", `:${port}`),
  );
}

// The keyboard must be able to scroll a long one.
const passage = (text) => Object.assign(make("code.path", text), text.length > 120 && { tabIndex: 0 });

export function particulars({
  about,
  method,
  path,
  program,
  rule,
  session,
  summary,
  client,
  arguments: given,
}) {
  return facts([
    ["Client", clientName(client) && make("strong", client)],
    [about === "request" ? "Only" : "Request", method && passage(`${method} ${path ?? ""}`)],
    ["Action", summary && passage(summary)],
    [about === "signature" ? "Signature" : "Arguments", given && passage(given)],
    [
      "Program",
      program && make("span", make("code", program.name), make("span.faint", ` pid ${program.pid}`)),
    ],
    ["Rule", make("span", make("code", rule), make("span.faint", ` in ${proxyName(session)}`))],
  ]);
}

export function meaning({ about, client }, span) {
  return {
    once: about === "signature" ? "For one signature." : "For one connection or request.",
    session:
      about === "login" ? "Allow is for one login; Deny until this proxy stops." : "Until this proxy stops.",
    time: "Ends, with its connections, after",
    project: "Writes a rule for this project.",
    always: `Writes a rule for ${clientName(client) ?? "every project"}.`,
  }[span];
}

const LASTING = { once: "Once", session: "For the session", project: "For this project", always: "Always" };

// For an answer's `for`.
export const lasting = (span) => LASTING[span] ?? `For ${TIMES[span] ?? span}`;

// For the reply to an answer.
export function receipt({ question, rule, for: span }) {
  const extent = question.about === "login" && rule.startsWith("allow") ? "For one login" : lasting(span);
  const client = clientName(question.client);
  return `${extent}${client ? `, for ${client}` : ""}: ${rule}`;
}
