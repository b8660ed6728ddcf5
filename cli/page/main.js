// Follows the events of every proxy, and hands each to the part of the page that shows it.

import { Locked, readLines } from "./api.js";
import { startControls } from "./controls.js";
import { batched, byId, setText } from "./dom.js";
import { plural } from "./format.js";
import { drawProxies, proxies } from "./proxies.js";
import { closeQuestions, showQuestion } from "./questions.js";
import { loadRules } from "./rules.js";
import { loadSecrets } from "./secrets.js";
import { addRecord, drawSessionFilter, loadHistory } from "./traffic.js";

const RETRY_MS = 2000;

let connected = false;

const loadSettings = batched(100, () => {
  loadRules();
  loadSecrets();
});
const loadLastUse = batched(1000, loadSecrets);

function showState(state, words) {
  document.body.dataset.state = state;
  setText(byId("link"), words);
  byId("locked").hidden = state !== "locked";
  document.querySelector("main").hidden = state === "locked";
}

function proxiesChanged() {
  if (!connected) showState("offline", "Not connected");
  else if (proxies.size) showState("running", `Watching ${plural(proxies.size, "proxy", "proxies")}`);
  else showState("idle", "No proxy");
  drawProxies();
  drawSessionFilter();
  loadSettings();
}

function connect() {
  connected = true;
  proxiesChanged();
  loadHistory();
}

function forget(session) {
  proxies.delete(session);
  closeQuestions(session);
}

const HANDLERS = {
  idle: () => connected || connect(),
  started({ session, proxy }) {
    proxies.set(session, proxy);
    connect();
  },
  stopped({ session }) {
    forget(session);
    proxiesChanged();
  },
  question: ({ session, question }) => showQuestion(session, question),
  closed: ({ session, id }) => closeQuestions(session, id),
  traffic({ record }) {
    addRecord(record);
    if (record.secrets?.length) loadLastUse();
  },
  settings: loadSettings,
};

async function follow() {
  const error = await readLines("events", (event) => HANDLERS[event.type]?.(event)).catch((cause) => cause);
  connected = false;
  for (const session of proxies.keys()) forget(session);
  if (error instanceof Locked) return showState("locked", "Locked");
  proxiesChanged();
  setTimeout(follow, RETRY_MS);
}

startControls();
follow();
