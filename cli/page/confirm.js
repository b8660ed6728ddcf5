// Asks before something is done that cannot be taken back, and names it: a list can shift under the pointer.

import { byId, setText } from "./dom.js";

export function confirmFirst(verb, subject, effect, act) {
  const dialog = byId("confirm");
  setText(byId("confirm-title"), `${verb} this?`);
  setText(byId("confirm-subject"), subject);
  setText(byId("confirm-effect"), effect);
  setText(byId("confirm-verb"), verb);
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && act();
  dialog.showModal();
}
