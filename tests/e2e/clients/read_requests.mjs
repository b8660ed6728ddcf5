// Reads streams of HTTP/1.1 requests, each a line of hex, with Node's parser. Prints a line of JSON for each.
import http from "node:http";
import { createInterface } from "node:readline";
import { Duplex } from "node:stream";

for await (const line of createInterface({ input: process.stdin })) {
  const read = [];
  const server = http.createServer((request, response) => {
    const item = [request.method, request.url, "", false];
    read.push(item);
    request.on("data", (data) => (item[2] += data.toString("hex")));
    request.on("end", () => {
      item[3] = true;
      response.end();
    });
    request.on("error", () => {});
  });
  server.on("clientError", (error) => read.push(error.code));
  const socket = new Duplex({ read() {}, write: (_data, _coding, done) => done() });
  server.emit("connection", socket);
  socket.push(Buffer.from(line, "hex"));
  for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  console.log(JSON.stringify(read));
  socket.destroy();
}
