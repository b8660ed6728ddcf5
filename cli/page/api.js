// Calls to `stile ui`. The token goes in a header and never in a cookie, which every port of this host would get.

export class Locked extends Error {}

// It leaves the address bar, and is kept for this tab only, so that a reload works.
if (location.hash) {
  sessionStorage.setItem("token", encodeURIComponent(location.hash.slice(1)));
  history.replaceState(null, "", "/");
}
addEventListener("hashchange", () => location.reload());

async function send(method, path, body, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Error("not connected to stile ui");
  });
  if (response.ok) return response;
  const { error } = await response.json();
  throw response.status === 401 ? new Locked(error) : new Error(error);
}

export const call = async (method, path, body) => (await send(method, path, body)).json();

export const callProxy = (session, method, route, body) =>
  call(method, `proxies/${session}/v1/${route}`, body);

function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    return null; // a damaged record, which is for `stile log verify` to report
  }
}

// Calls `take` with each object of a response that has one a line.
export async function readLines(path, take, signal) {
  const reader = (await send("GET", path, undefined, signal)).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  const leave = () => reader.cancel();
  // A page that has been left may live on in the browser's cache, where it must not count as an approver.
  addEventListener("pagehide", leave);
  try {
    let rest = "";
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const object of lines.map(parse)) if (object) take(object);
    }
  } finally {
    removeEventListener("pagehide", leave);
    leave().catch(() => {});
  }
}
