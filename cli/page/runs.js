// The Runs tab: the list of runs, or one of them with its timeline and its project's held changes.

import { call } from "./api.js";
import { HeldChanges } from "./changes.js";
import { button, byId, make } from "./dom.js";
import { day } from "./format.js";
import { drawList, drawRows, steadily } from "./lists.js";
import { proxies } from "./proxies.js";
import { runFacts, runSummary } from "./run.js";
import { drawTimeline, readTimeline } from "./timeline.js";
import { showSession } from "./traffic.js";

const changes = new HeldChanges(byId("run-changes"));
const drawSteadily = steadily(byId("runs"), draw);

let chosen = null; // a session
let known = {}; // what was last read, or the `error` that came instead
let loads = 0;
let isLoading = false;

// A row changes as the day does.
const dated = (run) => ({ run, day: run.started && day(run.started) });

const row = ({ run }) =>
  make(
    "li",
    button(".row.run", () => choose(run.session), runSummary(run)),
  );

function draw() {
  const { runs, older, timeline, error } = known;
  const unread = !runs && (error ? `The log could not be read: ${error.message}` : "Reading the log…");
  byId("all-runs").hidden = Boolean(chosen);
  byId("one-run").hidden = !chosen;
  if (!chosen) {
    const none = runs?.length === 0 && "The log has no runs. Start one with `stile run -- COMMAND`";
    const more = older && "For older runs, use `stile sessions`";
    drawRows(byId("run-list"), (runs ?? []).map(dated).reverse(), row, [unread, none, more]);
    return;
  }
  const run = runs?.[0];
  drawList(byId("run-facts"), [run ? dated(run) : unread || "This run is no longer in the log."], (item) =>
    run ? runFacts(item.run) : make("p.faint", item),
  );
  byId("run-steps").hidden = !run;
  byId("run-held").hidden = !run?.project;
  if (run) drawTimeline(byId("timeline"), timeline);
}

async function read(session) {
  if (!session) return call("GET", "runs");
  const [found, timeline] = await Promise.all([
    call("GET", `runs?session=${session}`),
    readTimeline(session),
  ]);
  return { ...found, timeline };
}

// Held changes are read again only with `withChanges`, or as the run ends.
export async function loadRuns(withChanges = true) {
  const mine = ++loads;
  isLoading = true;
  const fresh = await read(chosen).catch((error) => ({ error }));
  if (mine !== loads) return;
  const run = chosen && fresh.runs?.[0];
  if (run?.project && (withChanges || run.state !== known.runs?.[0]?.state)) changes.load(run.project);
  const isFirst = !known.runs;
  isLoading = false;
  known = fresh;
  if (isFirst) draw();
  else drawSteadily();
}

// The log lags a little behind the proxies, so it is read until the two agree.
export function followRuns() {
  if (byId("runs").hidden || isLoading) return;
  const isRunning = ({ state }) => state === "running";
  const { runs = [], error } = known;
  const isBehind = chosen
    ? runs.some(isRunning)
    : runs.some((run) => isRunning(run) && !proxies.has(run.session));
  if (error || isBehind) loadRuns(false);
  else drawSteadily();
}

function choose(session) {
  chosen = session;
  known = {};
  draw();
  byId(session ? "run-back" : "runs-tab").focus();
  loadRuns();
}

byId("run-back").onclick = () => choose(null);
byId("run-traffic").onclick = () => {
  showSession(chosen);
  byId("traffic-tab").click();
};
