// The proxies that are running, and what each replies to a call.

import { callProxy } from "./api.js";
import { byId, make } from "./dom.js";
import { baseName, moment } from "./format.js";
import { drawList } from "./lists.js";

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
  const items = [...proxies.values()].map(({ session, kind, listen, started }) => ({
    name: proxyName(session),
    about: [`stile ${kind}`, ...[listen ?? []].flat()].join(" · "),
    since: `since ${moment(started)}`,
  }));
  drawList(byId("proxies"), items, ({ name, about, since }) =>
    make("li.row", make("div.grow", make("strong", name), make("p.note", about)), make("span.note", since)),
  );
}

// Gets one route from each proxy, and calls `onChange` as each replies: one that is suspended must not hide
// the others. It has one call at a time with each, since a browser makes few connections.
export class Survey {
  #route;
  #watchers = [];
  #states = new WeakMap();

  constructor(route, onChange) {
    this.#route = route;
    this.watch(onChange);
  }

  watch(onChange) {
    this.#watchers.push(onChange);
  }

  #onChange() {
    for (const watcher of this.#watchers) watcher();
  }

  load() {
    for (const proxy of proxies.values()) this.#ask(proxy);
    this.#onChange();
  }

  retry() {
    for (const proxy of proxies.values()) if (this.#states.get(proxy)?.error) this.#ask(proxy);
    this.#onChange();
  }

  async #ask(proxy) {
    const state = this.#states.get(proxy) ?? {};
    this.#states.set(proxy, state);
    state.isStale = true;
    if (state.isAsking) return;
    state.isAsking = true;
    while (state.isStale) {
      state.isStale = false;
      const outcome = await callProxy(proxy.session, "GET", this.#route).then(
        (reply) => ({ reply: { ...reply, session: proxy.session }, error: null }),
        (error) => ({ reply: null, error }),
      );
      Object.assign(state, outcome);
      this.#onChange();
    }
    state.isAsking = false;
  }

  get replies() {
    return [...proxies.values()].map((proxy) => this.#states.get(proxy)?.reply).filter(Boolean);
  }

  // A line for each proxy that has not replied. While there is one, nothing may be called empty.
  get gaps() {
    return [...proxies.values()].flatMap((proxy) => {
      const { reply, error } = this.#states.get(proxy) ?? {};
      const name = proxyName(proxy.session);
      return reply ? [] : error ? `No reply from ${name}: ${error.message}` : `Waiting for ${name}…`;
    });
  }
}
