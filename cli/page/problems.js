// What is wrong with the running proxies, for as long as it is.

import { byId, make } from "./dom.js";
import { drawList } from "./lists.js";
import { proxyName, Survey } from "./proxies.js";

const EFFECTS = {
  rules: "The rules do not load, so the old ones stay in force",
  secrets: "The vault does not load, so the old secrets stay in force",
  client: "A client's rules do not load",
  log: "New requests are refused",
  guard: "New requests are refused",
};

export const statuses = new Survey("status", draw);

export const hasBrokenRules = (session) =>
  statuses.replies.some(
    (reply) => reply.session === session && reply.problems?.some(({ of }) => of === "rules"),
  );

// Whether what a proxy was carrying at that time has been cut off since. The death is given to the second.
export const hasLostWorker = (session, time) =>
  statuses.replies.some(
    (reply) => reply.session === session && Date.parse(reply.worker_died) + 1000 > Date.parse(time),
  );

function draw() {
  // Proxies share files, and so their faults.
  const found = new Map();
  for (const { session, problems = [] } of statuses.replies) {
    for (const { of, detail } of problems) {
      if (!found.has(of + detail)) found.set(of + detail, { of, detail, names: [] });
      found.get(of + detail).names.push(proxyName(session));
    }
  }
  drawList(byId("problems"), [...found.values()], ({ of, detail, names }) =>
    make(
      "div.warning",
      make("strong", `${EFFECTS[of] ?? "Something is wrong"} (${names.join(", ")})`),
      make("p", make("code", detail)),
    ),
  );
}
