// One run, in words: an item of `stile sessions --json`.

import { facts, make } from "./dom.js";
import { baseName, bytes, duration, moment, plural } from "./format.js";

// As a shell would take it, so that it shows where each word ends.
const quote = (word) => (/^[\w@%+=:,./*-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const commandLine = ({ command, command_cut }) =>
  command ? command.map(quote).join(" ") + (command_cut ? " …" : "") : null;

function ending({ state, exit, signal }) {
  if (state === "running") return make("span.badge.secret", "running");
  if (state !== "ended") return make("span.badge.ask", state.replace("_", " "));
  if (exit === null) return make("span.badge", "ended");
  return make(`span.badge.${exit ? "deny" : "allow"}`, signal ? `signal ${signal}` : `exit ${exit}`);
}

const took = ({ started, ended }) => started && ended && duration(Date.parse(ended) - Date.parse(started));

function counts({ allowed, refused, hosts, bytes_up, complete, state }) {
  if (allowed === null) return "The log of this run is damaged";
  if (complete && !allowed && !refused) return "No traffic, or only quiet";
  const all = [
    `${allowed.toLocaleString()} allowed at ${plural(hosts, "host")}`,
    `${refused.toLocaleString()} refused`,
    `${bytes(bytes_up)} sent`,
  ].join(", ");
  return complete ? all : `${state === "running" ? "So far" : "At least"} ${all}`;
}

// The list is not read again as a run goes on, so it gives no counts for one that is running.
export function runSummary(run) {
  const { project, started, state } = run;
  const notes = [project && baseName(project), started && moment(started), took(run)];
  return [
    make(
      "span.grow",
      commandLine(run) ? make("code.command", commandLine(run)) : make("span.faint", "Command not recorded"),
      make("span.note", [...notes, state !== "running" && counts(run)].filter(Boolean).join(" · ")),
    ),
    ending(run),
  ];
}

export function runFacts(run) {
  const { session, project, started, ended, secrets } = run;
  return facts([
    ["Command", commandLine(run) ? make("code", commandLine(run)) : "Not recorded"],
    ["Project", project && make("code", project)],
    ["Started", started && moment(started)],
    ["Ended", ended && [moment(ended), took(run)].filter(Boolean).join("; it took ")],
    ["Outcome", ending(run)],
    ["Traffic", counts(run)],
    ["Secrets used", secrets?.length && make("code", secrets.join(", "))],
    ["Session", make("code", session)],
  ]);
}
