// The proxies that are running.

import { callProxy } from "./api.js";
import { byId, complain, fill, make } from "./dom.js";
import { baseName, moment } from "./format.js";

export const proxies = new Map();

export function proxyName(session) {
  const proxy = proxies.get(session);
  if (!proxy?.project) return session;
  const name = baseName(proxy.project);
  const shared = [...proxies.values()].some(
    (other) => other !== proxy && baseName(other.project ?? "") === name,
  );
  return shared ? `${name} (${proxy.pid})` : name;
}

export function drawProxies() {
  const row = ({ session, kind, listen, started }) =>
    make(
      "li.row",
      make(
        "div.grow",
        make("strong", proxyName(session)),
        make("p.note", [`stile ${kind}`, ...[listen ?? []].flat()].join(" · ")),
      ),
      make("span.note", `since ${moment(started)}`),
    );
  fill(byId("proxies"), [...proxies.values()].map(row));
}

// Gives a function that gets `route` from each proxy, and calls `draw` with the replies so far as each comes:
// a proxy that is suspended must not hide the others.
export function fromEachProxy(route, draw) {
  let latest;
  return () => {
    const replies = [];
    latest = replies;
    if (!proxies.size) draw(replies);
    [...proxies.keys()].forEach(async (session, index) => {
      try {
        replies[index] = { ...(await callProxy(session, "GET", route)), session };
      } catch (error) {
        if (proxies.has(session)) complain(error);
      }
      if (replies === latest) draw(replies.filter(Boolean));
    });
  };
}
