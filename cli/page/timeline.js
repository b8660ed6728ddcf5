// What one run did, in order: each new host and secret, each action and refusal, and the owner's answers.

import { readLines } from "./api.js";
import { make } from "./dom.js";
import { day } from "./format.js";
import { decodeRecord } from "./history.js";
import { drawRows } from "./lists.js";
import { lasting } from "./question.js";
import { describeRecord, recordRow, timeCell } from "./record.js";

// Traffic is recorded as it ends, and is placed here by its start. Records that are written together share a
// time, so the order of their ids decides. A signature's id is of another series.
function atStarts(records) {
  const isCounted = ({ verdict, event }) => verdict && event !== "signature";
  const placed = records.filter(isCounted).sort((a, b) => a.id - b.id);
  let next = Number.POSITIVE_INFINITY;
  for (const record of placed.toReversed()) {
    const start = Date.parse(record.time) - (record.duration_ms ?? 0);
    if (Number.isNaN(start)) continue;
    next = Math.min(next, start);
    record.time = new Date(next).toISOString();
  }
  return [...placed, ...records.filter((record) => !isCounted(record))];
}

export async function readTimeline(session) {
  const lines = [];
  await readLines(`history?${new URLSearchParams({ session, outline: 1 })}`, (line) => lines.push(line));
  const hasOlder = Boolean(lines.at(-1)?.older && lines.pop());
  const records = atStarts(lines.map(decodeRecord));
  return { hasOlder, records: records.sort((a, b) => (a.time > b.time) - (a.time < b.time)) };
}

function answerRow({ record, date }) {
  const { event, rule, by, time } = record;
  const notes = event === "answer" && [lasting(record.for), by && `by ${by}`].filter(Boolean).join(", ");
  return make(
    "li.record.answer",
    timeCell(time, date),
    make("span.badge.secret", event === "answer" ? "answer" : "revoked"),
    make("div.where", make("code", rule), notes && make("span.note", notes)),
  );
}

// An agent tries a refused request again and again.
function foldRefusals(records) {
  const gist = ({ verdict, host, port, method, path, reason, actions, found, guarded }) =>
    verdict === "deny" && JSON.stringify([host, port, method, path, reason, actions, found, guarded]);
  const folded = [];
  for (const record of records) {
    const last = folded.at(-1);
    if (last && gist(record) && gist(record) === gist(last.record)) last.times++;
    else folded.push({ record, times: 1 });
  }
  return folded;
}

export function drawTimeline(list, { records, hasOlder }) {
  const items = foldRefusals(records).map(({ record, times }) =>
    record.verdict ? { ...describeRecord(record), times } : { record, date: day(record.time) },
  );
  drawRows(list, items, (item) => (item.record.verdict ? recordRow(item) : answerRow(item)), [
    hasOlder && "These are only the latest steps. For all of them, use `stile log --session ID`",
    !items.length && "No steps. Traffic under `quiet` rules is left out.",
  ]);
}
