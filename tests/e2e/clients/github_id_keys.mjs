// Prints the name of each input field of type ID in GitHub's published schema.
import { readFileSync } from "node:fs";

const published = JSON.parse(
  readFileSync(new URL("node_modules/@octokit/graphql-schema/schema.json", import.meta.url)),
);
const isId = (type) => (type.ofType ? isId(type.ofType) : type.name === "ID");
const fields = (published.data ?? published).__schema.types.flatMap((type) => type.inputFields ?? []);
console.log([...new Set(fields.filter((field) => isId(field.type)).map((field) => field.name))].join("\n"));
