// Which traffic is asked for. cli/ui/history.c puts the same test to the records of the log.

const lower = (text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

// The log says whether the host was sent the key, but not which copy of it in the request.
export const realValues = ({ found = [], secrets = [] }) =>
  found.map((name) => ({ name, fate: secrets.includes(name) ? "exposed" : "caught" }));

function searchable(record) {
  const { host, port, status, method, event, client, path, reason, secrets, actions, guarded } = record;
  const parts = [
    `${host}:${port}`,
    status,
    method || event,
    client && client !== "local" && `client ${client}`,
    path,
    reason,
  ];
  const findings = realValues(record).map(({ name, fate }) => `real ${name} ${fate}`);
  return lower(
    [parts, secrets, actions, guarded, guarded && "guarded", findings].flat().filter(Boolean).join(" "),
  );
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
