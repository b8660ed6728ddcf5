// The names, pins and last use of the secrets that the proxies hold.

import { byId, fillRows, make } from "./dom.js";
import { baseName, moment } from "./format.js";
import { fromEachProxy } from "./proxies.js";

function row({ name, project, pins, last_used }) {
  return make(
    "li.row",
    make(
      "div.grow",
      make("strong", name),
      project && make("span.note", ` in ${baseName(project)}`),
      make(
        "p.pins",
        pins.map((pin) => make("code.badge", pin)),
      ),
    ),
    make("span.note", last_used ? `Last used ${moment(last_used)}` : "Not used yet"),
  );
}

function draw(replies) {
  const secrets = new Map();
  for (const secret of replies.flatMap((reply) => reply.secrets)) {
    const key = [secret.name, secret.project].join();
    if ((secret.last_used ?? "") >= (secrets.get(key)?.last_used ?? "")) secrets.set(key, secret);
  }
  const whenEmpty = replies.length
    ? ["No secrets yet. Add one with ", make("code", "stile secret set NAME --host HOST")]
    : ["No proxy is running. To list the secrets, use ", make("code", "stile secret list")];
  fillRows(byId("secret-list"), [...secrets.values()].map(row), ...whenEmpty);
}

export const loadSecrets = fromEachProxy("secrets", draw);
