// The latest records that match a filter: from a search of the whole log, and then live.

import { readLines } from "./api.js";
import { matches } from "./filter.js";

const KEPT = 5000;
// The live records that the log may not have yet: at most so many, and so old.
const OVERLAP = 1000;
const OVERLAP_MS = 5000;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

// Traffic records spell each byte as the character with its number.
function decode(value) {
  if (Array.isArray(value)) return value.map(decode);
  if (typeof value !== "string" || !/[\x80-\xff]/.test(value)) return value;
  try {
    return utf8.decode(Uint8Array.from(value, (character) => character.charCodeAt(0)));
  } catch {
    return value.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  }
}

export const decodeRecord = (record) =>
  record.verdict
    ? Object.fromEntries(Object.entries(record).map(([name, value]) => [name, decode(value)]))
    : record;

// A live record has no `seq` and a time of its own, and ids start again with a new worker.
const earlyKey = ({ session, id, host }) => [session, id, host, "open"].join();

function keyOf(record) {
  const { session, seq, verdict, id, open, host, path, duration_ms, bytes_up, bytes_down } = record;
  if (!verdict) return [session, seq].join();
  return open ? earlyKey(record) : [session, id, host, path, duration_ms, bytes_up, bytes_down].join();
}

export class LogSearch {
  #onChange;
  #filter = {};
  #records = new Map();
  #recent = [];
  #call;
  isSearching = true;
  isPaused = false; // live records wait for the next search
  hasOlder = false;
  error = null;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  // Until the log has been searched, those of the present records that match stand in for the result.
  narrow(filter) {
    this.#call?.abort();
    this.#filter = filter;
    this.isSearching = true;
    for (const [key, record] of this.#records) if (!matches(filter, record)) this.#records.delete(key);
  }

  async search() {
    this.#call?.abort();
    this.#call = new AbortController();
    const { signal } = this.#call;
    const found = [];
    this.#recent = this.#recent.filter(({ time }) => Date.now() - Date.parse(time) < OVERLAP_MS);
    const path = `history?${new URLSearchParams(this.#filter)}`;
    const error = await readLines(path, (line) => found.push(line), signal).catch((cause) => cause);
    if (signal.aborted) return;
    this.error = error;
    this.isSearching = false;
    if (!error) this.#replace(found);
    this.#onChange();
  }

  #replace(found) {
    const before = this.#records;
    this.hasOlder = Boolean(found.at(-1)?.older && found.pop());
    this.#records = new Map();
    const oldest = this.hasOlder ? found[0]?.time : "";
    for (const record of found.map(decodeRecord)) this.#records.set(keyOf(record), record);
    for (const record of this.#recent) if (record.time >= oldest) this.#put(record);
    // The copy that is on show stays, and so does its row.
    for (const [key, record] of before) if (this.#records.has(key)) this.#records.set(key, record);
  }

  #put(record) {
    if (!record.open) this.#records.delete(earlyKey(record));
    if (!this.#records.has(keyOf(record)) && matches(this.#filter, record))
      this.#records.set(keyOf(record), record);
    if (this.#records.size <= KEPT) return;
    this.#records.delete(this.#records.keys().next().value);
    this.hasOlder = true;
  }

  add(record) {
    if (this.#recent.push(record) > OVERLAP) this.#recent.shift();
    if (this.isPaused) return;
    this.#put(record);
    this.#onChange();
  }

  // The newest first.
  get records() {
    return [...this.#records.values()].sort((a, b) => (a.time > b.time) - (a.time < b.time)).reverse();
  }
}
