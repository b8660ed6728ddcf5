// Generates GraphQL documents, and prints each with what graphql-js makes of it. Usage: COUNT SEED
import { Kind, parse, valueFromASTUntyped } from "graphql";

let state = Number(process.argv[3]);
const below = (count) => {
  state = (state * 48271) % 2147483647;
  return state % count;
};
const pick = (...items) => items[below(items.length)];
const some = (most, make) => Array.from({ length: 1 + below(most) }, (_, index) => make(index)).join(gap());
const maybe = (make) => (below(3) ? "" : make());
const gap = () => pick(" ", " ", " ", ",", "\n", "\r\n", "\t", "\ufeff ", ' # } mutation { a } """\n');
const description = () => maybe(() => pick('"query { a }" ', '"""\nmutation { a }\n""" '));
const name = () =>
  pick("a", "B_1", "query", "mutation", "fragment", "on", "true", "null", "__typename", "type");

function value(depth, isConstant) {
  const texts = [
    '""',
    '"a } # b"',
    '"\\"\\\\\\n\\u00e9\\ud83d\\ude00"',
    '"é😀"',
    '"""\n a "" \\""" } #\n"""',
  ];
  const choice = below(depth > 2 ? 3 : 5);
  if (choice === 3) return `[${maybe(() => some(2, () => value(depth + 1, isConstant)))}]`;
  if (choice === 4) return `{${maybe(() => members(depth + 1, isConstant))}}`;
  return [pick(...texts), pick("0", "-12", "1.5e+3", name()), isConstant ? "1" : "$v"][choice];
}
const members = (depth, isConstant) => some(2, (index) => `k${index}${gap()}:${value(depth, isConstant)}`);
const directive = (isConstant) => maybe(() => ` @${name()}${maybe(() => `(${members(0, isConstant)})`)}`);
const part = (ours) =>
  pick(
    `"${ours}"`,
    `"${ours}"`,
    `"\\u00${ours.charCodeAt(0).toString(16)}${ours.slice(1)}"`,
    `$${ours}`,
    `$${ours}`,
    '"other"',
  );

function field(depth, isAboutRepositories) {
  const alias = maybe(() => `${pick(name(), "repository")}${gap()}:`);
  if (isAboutRepositories && !depth)
    return `${alias}repository(name: ${part("site")}${gap()}owner: ${part("acme")}) { id }`;
  const below_ = depth < 3 ? maybe(() => selections(depth + 1, 9)) : "";
  return `${alias}${name()}${maybe(() => `(${members(0, false)})`)}${directive(false)}${below_}`;
}

// A fragment uses only those after it.
function selections(depth, firstFragment, isAboutRepositories, nesting = 0) {
  const one = () => {
    const choice = below(6);
    if (choice === 0 && firstFragment < 2) return `...${maybe(gap)}F${firstFragment}${directive(false)}`;
    if (choice > 1 || nesting > 1) return field(depth, isAboutRepositories);
    return `... ${maybe(() => `on ${name()}`)}${directive(false)}${selections(depth, firstFragment, isAboutRepositories, nesting + 1)}`;
  };
  return `{${gap()}${some(isAboutRepositories ? 1 : 3, one)}${gap()}}`;
}

function generate(isAboutRepositories) {
  const variables = () =>
    `($v: [T!]! = ${value(0, true)}${directive(true)} ${description()}$acme: T = "${pick("acme", "x")}" $site: T = "site")`;
  const kind = () => (isAboutRepositories ? "query" : pick("query", "mutation", "subscription"));
  const operation = () =>
    `${below(5) ? `${description()}${kind()} ${maybe(name)}${variables()}${directive(false)}` : ""}${selections(0, 0, isAboutRepositories)}`;
  const fragments = [0, 1].map(
    (index) => `${description()}fragment F${index} on T${selections(0, index + 1, isAboutRepositories)}`,
  );
  return [fragments[0], some(2, operation), fragments[1]].join(gap());
}

function damage(text) {
  const at = below(text.length);
  const added = pick(
    "",
    "",
    '"',
    '"""',
    "\\",
    "#",
    "\r",
    "{",
    "}",
    "(",
    "...",
    ".",
    "$",
    "@",
    "0",
    "e",
    ":",
    "\u2028",
    "\0",
    "&",
  );
  return (text.slice(0, at) + added + text.slice(at + below(3))).toWellFormed();
}

function rootFields(document, variables) {
  const isFragment = (each) => each.kind === Kind.FRAGMENT_DEFINITION;
  const collect = (node, depth) =>
    (node && depth < 99 ? node.selectionSet.selections : []).flatMap((each) => {
      if (each.kind === Kind.FIELD) return [each];
      const named = () =>
        document.definitions.find((one) => isFragment(one) && one.name.value === each.name.value);
      return collect(each.kind === Kind.FRAGMENT_SPREAD ? named() : each, depth + 1);
    });
  return document.definitions
    .filter((each) => each.kind === Kind.OPERATION_DEFINITION)
    .flatMap((operation) => {
      const defaults = operation.variableDefinitions.map((each) => [
        each.variable.name.value,
        each.defaultValue && valueFromASTUntyped(each.defaultValue),
      ]);
      const known = { ...Object.fromEntries(defaults), ...variables };
      return collect(operation, 0).map((each) => {
        const given = Object.fromEntries(
          each.arguments.map((one) => [one.name.value, valueFromASTUntyped(one.value, known)]),
        );
        return {
          name: `${operation.operation}:${each.name.value}`,
          repository: `${given.owner}/${given.name}`,
        };
      });
    });
}

for (let count = 0; count < Number(process.argv[2]); count++) {
  const isDamaged = count % 2 === 1;
  const whole = generate(count % 8 < 2);
  const query = isDamaged ? damage(whole) : whole;
  const variables = pick({}, { acme: "acme" }, { acme: "acme", site: "other" });
  let fields = null;
  try {
    fields = rootFields(parse(query), variables);
  } catch (error) {
    if (error.name !== "GraphQLError" || !isDamaged) throw error;
  }
  console.log(JSON.stringify({ query, variables, fields, isDamaged }));
}
