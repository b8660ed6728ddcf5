// Notices new sessions in the log. A short run can be over before the stream of events has found its proxy.

import { call } from "./api.js";

const read = () =>
  call("GET", "log").then(
    ({ stamp }) => stamp,
    () => null,
  );

let last = read();
let hasChanged = false;

// Call it at intervals. It tells of a session one call late, by when such a run has ended.
export async function hasNewSessions() {
  const hadChanged = hasChanged;
  const before = last;
  last = read();
  hasChanged = (await last) !== (await before);
  return hadChanged;
}
