// Bars for the bytes that were sent to each host: a leak stands out as one that is too long.

import { button, byId, fill, make, setText } from "./dom.js";
import { bytes, plural } from "./format.js";

const BARS = 6;

export function drawChart(records, pick) {
  const sent = new Map();
  for (const { host, bytes_up, quiet } of records)
    if (bytes_up && !quiet) sent.set(host, (sent.get(host) ?? 0) + bytes_up);
  const ranked = [...sent].sort((a, b) => b[1] - a[1]);
  const sum = (hosts) => hosts.reduce((total, [, count]) => total + count, 0);
  const named = ranked.length > BARS ? BARS - 1 : BARS;
  const rest = ranked.slice(named);
  const longest = Math.max(ranked[0]?.[1] ?? 0, sum(rest));
  const bar = (label, count) => {
    const length = make("span.length");
    length.style.width = `${(100 * count) / longest}%`;
    return [make("span.label", label), make("span.track", length), make("span.amount", bytes(count))];
  };
  fill(
    byId("chart"),
    ranked.slice(0, named).map(([host, count]) => button(".chart-row", () => pick(host), bar(host, count))),
    rest.length && make("div.chart-row.faint", bar(plural(rest.length, "other"), sum(rest))),
  );
  setText(byId("sent-total"), `${bytes(sum(ranked))} to ${plural(ranked.length, "host")}`);
  byId("sent").hidden = !ranked.length;
}
