// Posts standard input to a URL, and prints the response.
import { text } from "node:stream/consumers";

const headers = { authorization: `Bearer ${process.env.API_KEY}` };
const response = await fetch(process.argv[2], { method: "POST", headers, body: await text(process.stdin) });
process.stdout.write(await response.text());
