// Runs sandbox-runtime's proxy alone, and writes where it is to srt.json. Usage: srt_proxy.mjs NAME PORT KEY
// With a key, it inspects. It chooses its own port, and PORT only tells the benchmark that it has started.
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { resolve } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { TUNNEL_TIMEOUTS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/tls-terminate-proxy.js";

TUNNEL_TIMEOUTS.keepAliveMs = 600_000; // so that idle connections last until they are measured

const [name, port, key] = process.argv.slice(2);
const inspecting = {
  tlsTerminate: { caCertPath: resolve("rsa-ca.pem"), caKeyPath: resolve("rsa-ca.key"), maxTunnels: 65536 },
  filterRequest: async (request) => {
    console.log(request.method, request.url);
    return { action: "allow", setHeaders: [["authorization", `Bearer ${key}`]] };
  },
};
await SandboxManager.initialize({
  network: { allowedDomains: [name, "127.0.0.1"], deniedDomains: [], ...(key && inspecting) },
  filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
});
const facts = {
  port: SandboxManager.getProxyPort(),
  token: SandboxManager.getProxyAuthToken(),
  roots: resolve(key ? "rsa-ca.pem" : "ca.pem"),
};
writeFileSync("srt.json", JSON.stringify(facts));
createServer().listen(Number(port), "127.0.0.1");
process.on("SIGTERM", () => process.exit());
