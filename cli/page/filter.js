// Which traffic is asked for. cli/ui/history.c puts the same test to the records of the log.

const lower = (text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

function searchable({ host, port, status, method, event, client, path, reason, ...lists }) {
  const { secrets, actions, found, guarded } = lists;
  const parts = [`${host}:${port}`, status, method || event, client !== "local" && client, path, reason];
  return lower([parts, secrets, actions, found, guarded].flat().filter(Boolean).join(" "));
}

export function matches(filter, record) {
  if (["host", "verdict", "session"].some((name) => filter[name] && filter[name] !== record[name]))
    return false;
  if (!filter.words) return true;
  const text = searchable(record);
  return lower(filter.words)
    .split(/[ \t]+/)
    .every((word) => text.includes(word));
}
