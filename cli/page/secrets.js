// The names, pins and last use of the secrets that the proxies hold.

import { byId, make } from "./dom.js";
import { baseName, moment } from "./format.js";
import { drawRows, steadily } from "./lists.js";
import { proxies, Survey } from "./proxies.js";

export const secrets = new Survey("secrets", steadily(byId("secrets"), draw));

function row({ name, project, pins, use }) {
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
    make("span.note", use),
  );
}

function draw() {
  const { replies, gaps } = secrets;
  const merged = new Map();
  for (const { name, project, pins, last_used, last_used_ever } of replies.flatMap(
    (reply) => reply.secrets,
  )) {
    const key = [name, project].join();
    const used = last_used_ever ?? last_used ?? "";
    if (used >= (merged.get(key)?.used ?? ""))
      merged.set(key, {
        name,
        project,
        pins,
        used,
        use: used ? `Last used ${moment(used)}` : "Not used yet",
      });
  }
  const none = proxies.size
    ? "No running proxy holds a secret. Add one with `stile secret set NAME --host HOST`"
    : "No proxy is running. To list the secrets, use `stile secret list`";
  drawRows(byId("secret-list"), [...merged.values()], row, gaps.length || merged.size ? gaps : [none]);
}
