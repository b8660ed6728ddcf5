// Which panel is shown.

import { HeldChanges } from "./changes.js";
import { byId } from "./dom.js";
import { loadRuns } from "./runs.js";

const changes = new HeldChanges(byId("changes"));

// These are read as they are shown. The others follow the proxies' events.
const LOADERS = { runs: loadRuns, changes: () => changes.load() };

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => tab.getAttribute("aria-controls");

let shown = "traffic";

export const loadShownTab = () => LOADERS[shown]?.();

export function showTab(name) {
  shown = name;
  for (const tab of tabs) {
    byId(panelOf(tab)).hidden = panelOf(tab) !== name;
    tab.setAttribute("aria-selected", panelOf(tab) === name);
    tab.tabIndex = panelOf(tab) === name ? 0 : -1;
  }
  loadShownTab();
}

tabs.forEach((tab, index) => {
  tab.onclick = () => showTab(panelOf(tab));
  tab.onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = tabs.at((index + step) % tabs.length);
    next.focus();
    next.click();
  };
});
showTab(shown);
