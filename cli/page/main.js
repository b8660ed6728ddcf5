// Follows the events of every proxy, and hands each to the part of the page that shows it.

import { Locked, readLines } from "./api.js";
import { batched, byId, setText } from "./dom.js";
import { plural } from "./format.js";
import { decodeRecord } from "./history.js";
import { startKeys } from "./keys.js";
import { hasNewSessions } from "./logwatch.js";
import { isAway, noteAway } from "./presence.js";
import { statuses } from "./problems.js";
import { drawProxies, proxies } from "./proxies.js";
import { closeQuestions, showQuestion } from "./questions.js";
import { rules } from "./rules.js";
import { followRuns, loadRuns } from "./runs.js";
import { secrets } from "./secrets.js";
import { loadShownTab } from "./tabs.js";
import { addRecord, drawSessionFilter, drawTraffic, loadTraffic } from "./traffic.js";

const RETRY_MS = 2000;
const TICK_MS = 2000;

let connected = false;

const loadLastUse = batched(1000, () => secrets.load());

function loadSettings() {
  for (const survey of [statuses, rules, secrets]) survey.load();
}

function showState(state, words) {
  document.body.dataset.state = state;
  setText(byId("link"), words);
  byId("locked").hidden = state !== "locked";
  byId("parts").hidden = state === "locked";
}

function showLink() {
  if (!connected) showState("offline", "Not connected");
  else if (isAway()) showState("running", "Away until you click");
  else if (proxies.size) showState("running", `Watching ${plural(proxies.size, "proxy", "proxies")}`);
  else showState("idle", "No proxy");
}

function proxiesChanged() {
  showLink();
  drawProxies();
  drawSessionFilter();
  drawTraffic();
  loadSettings();
}

// The stream has nothing from before it reached a proxy, and may lack a proxy's last records.
function catchUp() {
  if (!connected) loadShownTab();
  else if (!byId("runs").hidden) loadRuns(false);
  connected = true;
  proxiesChanged();
  loadTraffic();
}

function forget(session) {
  proxies.delete(session);
  closeQuestions(session);
  noteAway(session, false);
}

const HANDLERS = {
  idle: () => connected || catchUp(),
  started({ session, proxy }) {
    proxies.set(session, proxy);
    catchUp();
  },
  stopped({ session }) {
    forget(session);
    catchUp();
  },
  question: ({ session, question }) => showQuestion(session, question),
  closed: ({ session, id }) => closeQuestions(session, id),
  traffic({ record }) {
    addRecord(decodeRecord(record));
    if (record.secrets?.length) loadLastUse();
  },
  away({ session, away }) {
    noteAway(session, away);
    showLink();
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

// No event tells of a proxy's problems, or that a rule has ended or a day is over.
async function tick() {
  if (document.hidden || !connected) return;
  statuses.load();
  rules.retry();
  secrets.retry();
  followRuns();
  drawProxies();
  drawTraffic();
  if ((await hasNewSessions()) && connected) catchUp();
}

startKeys();
setInterval(tick, TICK_MS);
follow();
