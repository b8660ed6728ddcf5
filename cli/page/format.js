// Numbers and times, as people read them.

export const plural = (count, one, many = `${one}s`) =>
  `${count.toLocaleString()} ${count === 1 ? one : many}`;

export function bytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; count >= 999.5 && unit < units.length - 1; unit++) count /= 1000;
  return `${count.toFixed(unit && count < 9.95 ? 1 : 0)} ${units[unit]}`;
}

const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export function duration(milliseconds) {
  const unit = UNITS.find(([seconds]) => milliseconds >= 1000 * seconds);
  return unit ? `${Math.floor(milliseconds / 1000 / unit[0])} ${unit[1]}` : "under 1 s";
}

export function ago(time) {
  const passed = Date.now() - Date.parse(time);
  return passed >= 1000 ? `${duration(passed)} ago` : "just now";
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
  hourCycle: "h23",
});

const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

const isToday = (date) => date.toDateString() === new Date().toDateString();

function formatTime(time, format) {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? time : format(date);
}

// The time alone, if it is today's.
export const moment = (time) => formatTime(time, (date) => (isToday(date) ? TIME : DATE).format(date));

export const timeOfDay = (time) => formatTime(time, TIME.format);

// Empty for today.
export const day = (time) =>
  formatTime(time, (date) => {
    const year = date.getFullYear() === new Date().getFullYear() ? "" : ` ${date.getFullYear()}`;
    return isToday(date) ? "" : DAY.format(date) + year;
  });

// Null for the owner's own programs.
export const clientName = (client) => (client && client !== "local" ? `the client ${client}` : null);

export const hostName = (host) => (host.includes(":") && !host.startsWith("[") ? `[${host}]` : host);

export const baseName = (path) => path.split("/").pop() || path;
