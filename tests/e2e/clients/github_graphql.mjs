// GitHub's GraphQL API in small: each request is validated and run against the schema that GitHub publishes.
// It reads a request a line, and writes a line with the response and the mutations that ran.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import {
  buildClientSchema,
  execute,
  getNullableType,
  isAbstractType,
  isEnumType,
  isListType,
  isNonNullType,
  isScalarType,
  OverlappingFieldsCanBeMergedRule,
  parse,
  specifiedRules,
  validate,
} from "graphql";

const published = JSON.parse(
  readFileSync(new URL("node_modules/@octokit/graphql-schema/schema.json", import.meta.url)),
);
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });
const nodes = new Map();
const add = (node) => nodes.set(node.id, node).get(node.id);
const list = (...items) => ({ nodes: items, totalCount: items.length });
const viewer = add({ __typename: "User", id: "U_me", login: "me" });

// An id says nothing of its repository, as at GitHub.
function makeRepository(nameWithOwner, number) {
  const [login, name] = nameWithOwner.split("/");
  const url = `https://github.com/${nameWithOwner}`;
  const owner = { __typename: "Organization", id: `O_${number}`, login };
  const repository = add({ __typename: "Repository", id: `R_${number}`, name, nameWithOwner, owner, url });
  nodes.set(btoa(`010:Repository${number}`), repository);
  const within = (__typename, id, more) => add({ __typename, id: `${id}_${number}`, repository, ...more });
  const ref = (branch) =>
    within("Ref", `REF_${branch.replace("/", "-")}`, { prefix: "refs/heads/", name: branch });
  const pullRequest = within("PullRequest", "PR", {
    number: 1,
    title: `A change to ${name}`,
    url: `${url}/pull/1`,
    state: "OPEN",
    author: viewer,
    mergeStateStatus: "CLEAN",
    baseRefName: "main",
    headRefName: "agent/old",
    headRepository: repository,
    headRepositoryOwner: owner,
  });
  const issue = within("Issue", "I", {
    number: 2,
    title: `A fault in ${name}`,
    url: `${url}/issues/2`,
    state: "OPEN",
  });
  ref("agent/old");
  return Object.assign(repository, {
    defaultBranchRef: ref("main"),
    viewerPermission: "WRITE",
    hasIssuesEnabled: true,
    mergeCommitAllowed: true,
    pullRequest,
    issue,
    issues: list(issue),
    labels: list(within("Label", "LA", { name: "bug" })),
    issueOrPullRequest: ({ number: wanted }) => (wanted === 1 ? pullRequest : issue),
    pullRequests: ({ headRefName }) => (headRefName ? list() : list(pullRequest)),
  });
}
const repositories = ["acme/site", "other/hidden"].map((name, index) => makeRepository(name, index + 1));

function find(id) {
  if (!nodes.has(id)) throw new Error(`Could not resolve to a node with the global id of '${id}'`);
  return nodes.get(id);
}

const root = {
  viewer,
  repository: ({ owner, name }) => repositories.find((each) => each.nameWithOwner === `${owner}/${name}`),
  node: ({ id }) => find(id),
  nodes: ({ ids }) => ids.map((id) => nodes.get(id)),
  search: () => ({ ...list(repositories[0].pullRequest), issueCount: 1 }),
  createPullRequest: ({ input }) => ({ pullRequest: find(input.repositoryId).pullRequest }),
  createIssue: ({ input }) => ({ issue: find(input.repositoryId).issue }),
  addComment: ({ input }) => ({ commentEdge: { node: { url: `${find(input.subjectId).url}#comment` } } }),
};

// What the data above leave out is empty, as far as the schema lets it be.
function blank(type) {
  const inner = getNullableType(type);
  if (isListType(inner)) return [];
  if (inner.name.endsWith("Connection") || inner.name.endsWith("Payload")) return {};
  if (!isNonNullType(type)) return null;
  if (isEnumType(inner)) return inner.getValues()[0].value;
  if (isScalarType(inner))
    return { Int: 0, Float: 0, Boolean: false, DateTime: "2020-01-01T00:00:00Z" }[inner.name] ?? "";
  return isAbstractType(inner) ? { __typename: schema.getPossibleTypes(inner)[0].name } : {};
}

for await (const line of createInterface({ input: process.stdin })) {
  const { query, variables, operationName } = JSON.parse(line);
  const mutations = [];
  const fieldResolver = (source, given, _, { fieldName, parentType, returnType }) => {
    if (parentType.name === "Mutation") mutations.push(fieldName);
    const value = source[fieldName];
    return (typeof value === "function" ? value(given) : value) ?? blank(returnType);
  };
  // GitHub takes fields of one name whose types differ in being nullable, and gh counts on that. stile must not.
  const rules = specifiedRules.filter(
    (rule) => rule !== OverlappingFieldsCanBeMergedRule || query.includes("Stile"),
  );
  const document = parse(query);
  const errors = validate(schema, document, rules);
  const running = {
    schema,
    document,
    rootValue: root,
    variableValues: variables,
    operationName,
    fieldResolver,
  };
  const response = errors.length ? { errors } : await execute(running);
  console.log(JSON.stringify({ response, mutations }));
}
