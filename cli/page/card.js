// One question, and the answer that is being put together for it.

import { callProxy } from "./api.js";
import { button, complain, fill, make, option, setText, spell, toast } from "./dom.js";
import { ago, clientName } from "./format.js";
import { meaning, particulars, receipt, TIMES, title } from "./question.js";

// Longer than it takes to notice a change and hold back a finger.
export const SETTLING_MS = 800;

const VERDICTS = [
  ["allow", "Allow", "A"],
  ["read", "Read only", "R"],
  ["deny", "Deny", "D"],
];
export const SPANS = {
  once: "Once",
  session: "Session",
  time: "A time",
  project: "Project",
  always: "Always",
};

const input = (properties) => Object.assign(make("input"), properties);

export class Card {
  #question;
  #timer;
  #settled = false;
  #sending = false;
  #pressedEarly = false;
  #state = make("p.note.state");
  #meaning = make("span");
  #objections = make("div.note.objections");
  #answers = make("div.answers");
  #whyUnchosen = "";
  #time = make(
    "select",
    Object.entries(TIMES).map(([value, label]) => option(value, label)),
  );
  #domain = input({ type: "checkbox" });
  #spans = new Map();
  #buttons = new Map();

  constructor(question) {
    this.#question = question;
    this.#time.value = "1h";
    this.#time.ariaLabel = "How long";
    this.node = make(
      "article.box.card",
      this.#state,
      title(question),
      particulars(question),
      question.warnings.map(({ text }) => make("p.warning", text)),
      this.#makeSpans(),
      make("p.note.meaning", this.#meaning, this.#time),
      question.domain &&
        make(
          "label.domain",
          this.#domain,
          make("span", "All of ", make("code", question.domain), " and its subdomains"),
        ),
      this.#makeButtons(),
      this.#objections,
    );
    this.#state.ariaLive = "off"; // it changes every second
    this.node.tabIndex = -1;
    this.node.addEventListener("click", (event) => this.#screenClick(event), { capture: true });
    this.node.onchange = () => this.#draw();
    this.node.onpointerdown = () => {
      this.#pressedEarly = !this.#settled;
    };
    this.choose(this.#spans.has("session") ? "session" : this.#spans.keys().next().value, true);
    this.update(question);
  }

  #makeSpans() {
    const { offers, session, id, client } = this.#question;
    // A client has one rules file, whatever the project.
    const offered = Object.values(offers)
      .flat()
      .filter((span) => span !== "project" || !clientName(client));
    for (const span of Object.keys(SPANS).filter((each) => offered.includes(each)))
      this.#spans.set(span, input({ type: "radio", name: `${session}-${id}`, value: span }));
    const labels = [...this.#spans].map(([span, radio]) => make("label", radio, SPANS[span]));
    return Object.assign(make("div.spans", labels), { role: "radiogroup", ariaLabel: "For how long" });
  }

  #makeButtons() {
    for (const [verdict, label, key] of VERDICTS) {
      if (this.#question.offers[verdict]?.length)
        this.#buttons.set(
          verdict,
          button(`.${verdict}`, () => this.answer(verdict), label, make("kbd", key)),
        );
    }
    return fill(this.#answers, [...this.#buttons.values()]);
  }

  get #span() {
    return [...this.#spans.values()].find((radio) => radio.checked)?.value;
  }

  #offers(verdict) {
    return this.#question.offers[verdict]?.includes(this.#span);
  }

  #draw() {
    setText(this.#meaning, this.#span ? meaning(this.#question, this.#span) : this.#whyUnchosen);
    this.#meaning.classList.toggle("marked", !this.#span);
    this.#time.hidden = this.#span !== "time";
    this.#domain.disabled = this.#span === "once";
    this.#domain.checked &&= !this.#domain.disabled;
    for (const [verdict, node] of this.#buttons) {
      node.disabled = !this.#offers(verdict);
      node.ariaDisabled = String(!this.#settled || this.#sending);
    }
    this.#drawObjections();
  }

  #drawObjections() {
    const labels = new Map();
    for (const [verdict, label] of VERDICTS) {
      const reason = this.#buttons.has(verdict) && this.#question.objections?.[verdict][this.#span];
      if (reason) labels.set(reason, [...(labels.get(reason) ?? []), label]);
    }
    const line = ([reason, names]) => make("p", spell(`No ${names.join(" or ")}: ${reason}.`));
    fill(this.#objections, [...labels].map(line));
    this.#objections.hidden = !labels.size;
  }

  // It changes when the buttons move in the column.
  get place() {
    return [this.#answers.offsetLeft, this.#answers.offsetTop, this.node.offsetTop].join();
  }

  get isInSight() {
    const { top, bottom } = this.node.querySelector(".host").getBoundingClientRect();
    const column = this.node.closest(".asking").getBoundingClientRect();
    return top >= Math.max(0, column.top) && bottom <= Math.min(innerHeight, column.bottom);
  }

  get isAnswered() {
    return this.#sending;
  }

  update(question = this.#question) {
    this.#question = question;
    const { waiting, asked } = question;
    this.#state.classList.toggle("held", waiting > 0);
    setText(this.#state, `${waiting ? `${waiting} waiting` : "Refused for now"} · asked ${ago(asked)}`);
  }

  // For a moment the card takes no answer: a click or key on its way was meant for what was here before.
  unsettle() {
    this.#settled = false;
    this.#draw();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      // Nobody has seen it yet. It is unsettled again when the tab is shown.
      this.#settled = !document.hidden;
      this.#draw();
    }, SETTLING_MS);
  }

  // An early press starts the wait again, so that a run of presses never gets through.
  takesPress() {
    if (!this.#settled) this.unsettle();
    return this.#settled;
  }

  #screenClick(event) {
    // A click that the keyboard made has no `detail`.
    if (this.takesPress() && !(event.detail && this.#pressedEarly)) return;
    event.preventDefault();
    event.stopPropagation();
    // The browser puts a box or a radio button back after this, so what an early press does must wait.
    const control = event.target.closest("label")?.control;
    if (control === this.#domain) setTimeout(() => this.toggleDomain(false));
    else if (control) setTimeout(() => this.choose(control.value, false));
  }

  // A choice that is not taken leaves none, or the next key would answer for longer than was meant. Once is
  // never too long.
  choose(span, isInTime) {
    const isOffered = this.#spans.has(span);
    for (const [each, radio] of this.#spans) radio.checked = each === span && (isInTime || span === "once");
    this.#whyUnchosen = `${isOffered ? "That came too early" : `${SPANS[span]} is not offered`}. Choose for how long.`;
    this.#draw();
  }

  toggleDomain(isInTime) {
    this.#domain.checked = isInTime && Boolean(this.#question.domain) && !this.#domain.checked;
    this.#draw();
  }

  async answer(verdict) {
    if (this.#sending || !this.#offers(verdict)) return;
    const { session, id } = this.#question;
    const span = this.#span === "time" ? this.#time.value : this.#span;
    this.#sending = true;
    this.#draw();
    try {
      const answer = { verdict, for: span, domain: this.#domain.checked, by: "ui" };
      toast(receipt(await callProxy(session, "POST", `questions/${id}/answer`, answer)));
    } catch (error) {
      complain(error);
      this.#sending = false;
      this.#draw();
    }
  }
}
