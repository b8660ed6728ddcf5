// Which proxies take the owner to be away. A click or a key tells them otherwise.

import { callProxy } from "./api.js";

const away = new Set();

export const isAway = () => away.size > 0;

export function noteAway(session, isSo) {
  if (isSo) away.add(session);
  else away.delete(session);
}

// A proxy that this does not reach stays listed, and is told again.
function comeBack() {
  for (const session of away) callProxy(session, "POST", "present").catch(() => {});
}

for (const type of ["click", "keydown"]) addEventListener(type, comeBack, { capture: true });
