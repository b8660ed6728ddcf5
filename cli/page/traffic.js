// The Traffic tab: its filters, and the records that match them.

import { drawChart } from "./chart.js";
import { batched, byId, option, setText } from "./dom.js";
import { plural } from "./format.js";
import { LogSearch } from "./history.js";
import { drawList, drawRows, isInUse, steadily } from "./lists.js";
import { proxies, proxyName } from "./proxies.js";
import { describeRecord, recordRow } from "./record.js";

const PAGE = 50;

let host = ""; // picked in the chart
let wanted = PAGE;
let shown = []; // each record that has a row, with that row

export const drawTraffic = batched(250, steadily(byId("results"), draw));
const log = new LogSearch(drawTraffic);
// The delay lets a proxy write out what it carried just before the stream reached it.
const searchSoon = batched(200, () => log.search());

const readFilter = () => ({
  words: byId("search").value.trim(),
  verdict: byId("verdict").value,
  session: byId("session").value,
  host,
});

function remark(count) {
  if (log.error) return `The log could not be searched: ${log.error.message}`;
  if (log.isSearching) return "Searching the log…";
  if (count) return null;
  if (Object.values(readFilter()).some(Boolean)) return "Nothing matches these filters.";
  return log.isPaused
    ? "No traffic before the pause."
    : "No traffic yet. Each tunnel and request shows here as it happens.";
}

function draw() {
  const { records } = log;
  // New records do not push out a row that is being read.
  const lastInUse = shown.findLast(({ row }) => isInUse(row))?.record;
  const listed = records.slice(0, Math.max(wanted, records.indexOf(lastInUse) + 1));
  const rows = drawRows(byId("records"), listed.map(describeRecord), recordRow, [remark(records.length)]);
  shown = listed.map((record, index) => ({ record, row: rows[index] }));
  byId("more").hidden = records.length === listed.length;

  const isKnown = !log.isSearching && !log.error;
  const denied = records.filter(({ verdict }) => verdict === "deny").length;
  const total = `${log.hasOlder ? "The latest " : ""}${plural(records.length, "record")}`;
  const older = log.hasOlder ? ". The log has older ones; a filter searches them too" : "";
  setText(byId("traffic-total"), isKnown ? `${total}, ${denied.toLocaleString()} denied${older}` : "");
  drawChart(records, !isKnown || log.hasOlder, pickHost);
}

function filterChanged() {
  log.narrow(readFilter());
  searchSoon();
  draw();
}

function pickHost(picked) {
  host = picked === host ? "" : picked;
  setText(byId("host"), `Only ${host} ✕`);
  byId("host").hidden = !host;
  filterChanged();
}

export const addRecord = (record) => log.add(record);

export function loadTraffic() {
  if (!log.isPaused) searchSoon();
}

// A proxy that is chosen stays so when it stops.
export function drawSessionFilter(chosen = byId("session").value) {
  const select = byId("session");
  const name = (session) => (proxies.has(session) ? proxyName(session) : `${session} (stopped)`);
  const choices = [...new Set(["", ...proxies.keys(), chosen])].map((session) => [
    session,
    session ? name(session) : "All proxies",
  ]);
  drawList(select, choices, (choice) => option(...choice));
  select.value = chosen;
}

export function showSession(session) {
  byId("filters").reset();
  drawSessionFilter(session);
  pickHost("");
}

byId("search").oninput = byId("verdict").onchange = byId("session").onchange = filterChanged;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("host").onclick = () => pickHost("");
byId("more").onclick = () => {
  wanted = shown.length + 4 * PAGE;
  draw();
};
byId("pause").onclick = () => {
  log.isPaused = !log.isPaused;
  setText(byId("pause"), log.isPaused ? "Resume" : "Pause");
  setText(byId("traffic-title"), log.isPaused ? "Traffic, paused" : "Recent traffic");
  loadTraffic();
};
