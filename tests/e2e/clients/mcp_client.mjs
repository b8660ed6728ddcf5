// A client of the official MCP SDK's. It tries each tool and a resource, and prints how each fared.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const url = new URL(process.argv[2]);
const transport =
  url.pathname === "/sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url);
const client = new Client({ name: "agent", version: "1" });
const outcome = (promise) =>
  promise.then(
    () => "done",
    (error) => `${error.name}: ${error.message}`,
  );

await client.connect(transport);
const report = { listed: (await client.listTools()).tools.map(({ name }) => name) };
for (const name of ["delete_issue", "list_issues", "get_issue"])
  report[name] = await outcome(client.callTool({ name, arguments: {} }));
report.resource = await outcome(client.readResource({ uri: "notes://all" }));
await client.ping();
await transport.terminateSession?.();
await client.close();
console.log(JSON.stringify(report));
