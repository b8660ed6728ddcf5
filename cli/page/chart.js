// Bars for the bytes that were sent to each host: a leak stands out as one that is too long.

import { button, byId, make, setText } from "./dom.js";
import { bytes, plural } from "./format.js";
import { drawList } from "./lists.js";

const BARS = 6;

// `isPart` if there may be more records than these.
export function drawChart(records, isPart, pick) {
  const sent = new Map();
  for (const { host, bytes_up, quiet } of records)
    if (host && bytes_up && !quiet) sent.set(host, (sent.get(host) ?? 0) + bytes_up);
  const ranked = [...sent].sort((a, b) => b[1] - a[1]);
  const sum = (hosts) => hosts.reduce((total, [, count]) => total + count, 0);
  const bars =
    ranked.length > BARS ? [...ranked.slice(0, BARS - 1), [null, sum(ranked.slice(BARS - 1))]] : ranked;
  const longest = Math.max(...bars.map(([, count]) => count));
  const parts = () => [make("span.label"), make("span.track", make("span.length")), make("span.amount")];
  const rows = drawList(
    byId("chart"),
    bars.map(([host]) => host),
    (host) => (host ? button(".chart-row", () => pick(host), parts()) : make("div.chart-row.faint", parts())),
  );
  bars.forEach(([host, count], index) => {
    const [label, track, amount] = rows[index].children;
    setText(label, host ?? plural(ranked.length - BARS + 1, "other"));
    track.firstChild.style.width = `${(100 * count) / longest}%`;
    setText(amount, bytes(count));
  });
  const scope = isPart ? `, in the latest ${plural(records.length, "record")}` : "";
  setText(byId("sent-total"), `${bytes(sum(ranked))} to ${plural(ranked.length, "host")}${scope}`);
  byId("sent").hidden = !ranked.length;
}
