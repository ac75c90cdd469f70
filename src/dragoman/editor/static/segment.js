// The segment that is being translated: its field, its completions, its live checks and its time.
import { api } from "./api.js";
import { byId, make, storage } from "./dom.js";
import { Field } from "./field.js";
import { findPieces, isMachineWork, markDoubtful, missingPieces } from "./text.js";

const CHECK_PAUSE_MILLISECONDS = 350;
const SENTENCE_END = /\p{Sentence_Terminal}\s*$/u;
const UNDO_PAUSE_MILLISECONDS = 1000;
const MAX_IDLE_SECONDS = 120; // A longer time without a key or a click counts as this much.

export class ActiveSegment {
  #changes;
  #list;
  #checks = make("ul", { className: "checks", ariaLive: "polite" });
  #hint;
  #isTouched = false;
  #isCompleting = false;
  #checkTimer;
  #typedAt = 0;
  #activeAt = 0;
  field;
  row = null;

  constructor(project, list, changes, onConfirm) {
    this.#list = list;
    this.#changes = changes;
    this.field = new Field(project.target, (isTyping) => this.#onChange(isTyping));
    const key = (name, action) => make("span", { className: "keys" }, make("kbd", {}, name), ` ${action}`);
    this.#hint = make("div", { className: "hint" }, key("Tab", "next word"), key("End", "the rest"),
      make("button", { className: "primary", tabIndex: -1, title: "Enter", onclick: onConfirm }, "Confirm ↵"));
    for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, () => this.#countTime(), { capture: true, passive: true });
    addEventListener("blur", () => this.#countTime());
    addEventListener("focus", () => (this.#activeAt = performance.now()));
    this.field.element.addEventListener("keydown", ({ key }) => {
      if (!["Shift", "Control", "Alt", "AltGraph", "Meta"].includes(key)) this.row.keystrokes++;
    }, { capture: true });
  }

  // This is what confirming would store.
  get text() {
    return (this.field.text || this.field.ghost).trim();
  }

  open(row) {
    this.close();
    this.row = row;
    this.#isTouched = false;
    this.#typedAt = 0;
    this.#list.activeId = row.id;
    this.#list.elementOf(row).querySelector(".translation").replaceChildren(this.field.element, this.#checks, this.#hint);
    this.field.open(row.pieces, "");
    this.#showChecks([]);
    this.showRow();
  }

  close() {
    const row = this.row;
    this.#countTime();
    this.#changes.flush();
    clearTimeout(this.#checkTimer);
    this.row = this.#list.activeId = null;
    if (!row) return;
    this.#list.render(row);
    this.#list.renderSource(row);
  }

  // Show the row as it now is. A new draft never replaces anything that a person has typed or deleted.
  showRow() {
    const { row, field } = this;
    const isDraft = isMachineWork(row);
    const isPrefilled = storage.prefill && !this.#isTouched;
    const text = !isDraft || isPrefilled ? row.target : "";
    if (text !== field.text && !field.isComposing) field.show(text, caretAfterChange(field.text, text));
    if (isDraft) field.suggest(row.target, markDoubtful(row));
    else if (row.state === "edited") this.#complete();
    this.#list.render(row);
    this.markMissingPieces();
    if (row.state === "edited") this.#checkSoon();
    else this.#showChecks(row.flags.map((message) => make("li", {}, message)));
  }

  markMissingPieces() {
    const { text, ghost } = this.field;
    const missing = text ? missingPieces(text + ghost, this.row.pieces) : [];
    for (const piece of [...this.#list.elementOf(this.row).querySelectorAll(".source .piece")].reverse()) {
      const index = missing.indexOf(piece.dataset.piece);
      piece.classList.toggle("missing", index >= 0);
      if (index >= 0) missing.splice(index, 1);
    }
  }

  // Tell whether the text has the source's pieces in their order. Any other needs the server's opinion.
  get isSurelyWhole() {
    const pieces = findPieces(this.text, this.row.pieces).map((part) => part.text);
    return Boolean(this.text) && String(pieces) === String(this.row.pieces);
  }

  // Run the checks, and return why the text cannot be confirmed, if so.
  async check(text = this.text) {
    clearTimeout(this.#checkTimer);
    const row = this.row;
    const typed = this.field.text;
    const { flags, error, repaired } = await api.call(`/rows/${row.id}/check`, { text: text.toWellFormed() });
    if (row !== this.row || typed !== this.field.text) return error;
    const repair = repaired && make("button", { className: "link", onclick: () => this.field.replace(repaired) }, "Repair");
    this.#showChecks([
      ...(error ? [make("li", { className: "error" }, `Cannot be confirmed: ${error}. `, repair)] : []),
      ...flags.map((message) => make("li", {}, message)),
    ]);
    return error;
  }

  // A sentence that is half typed is checked with its grey ending, or it would always lack something.
  #checkSoon() {
    clearTimeout(this.#checkTimer);
    this.#checkTimer = setTimeout(() => {
      const { text, ghost } = this.field;
      const isUnfinished = !SENTENCE_END.test(text);
      // Without a connection, the header says so.
      if (this.text) this.check(isUnfinished ? text + ghost : text).catch(() => {});
    }, CHECK_PAUSE_MILLISECONDS);
  }

  #showChecks(items) {
    this.#checks.replaceChildren(...items);
  }

  #onChange(isTyping) {
    const { row, field } = this;
    const now = performance.now();
    const startsStep = !isTyping || now - this.#typedAt > UNDO_PAUSE_MILLISECONDS || /\s\S$/.test(field.text.slice(0, field.selection[0]));
    this.#typedAt = isTyping ? now : 0;
    this.#isTouched = true;
    this.#changes.type(row, field.text, startsStep && !(field.isComposing && row.state === "edited"));
    this.#list.render(row);
    this.markMissingPieces();
    if (!field.text && row.target) field.suggest(row.target, markDoubtful(row));
    this.#complete();
    this.#checkSoon();
  }

  // Ask for one completion at a time, until there is one for the text as it stands.
  async #complete() {
    if (this.#isCompleting) return;
    this.#isCompleting = true;
    const field = this.field;
    field.element.ariaBusy = "true";
    let asked = [];
    while (this.row && (asked[0] !== this.row || asked[1] !== field.text)) {
      asked = [this.row, field.text];
      if (field.fitsCompletion || !field.isAtEnd || field.isComposing || this.row.state === "confirmed") continue;
      const answer = await api.call(`/rows/${this.row.id}/complete`, { text: field.text.toWellFormed() }).catch(() => null);
      if (answer && asked[0] === this.row && answer.text.startsWith(field.text)) field.suggest(answer.text);
    }
    if (this.row) this.markMissingPieces();
    field.element.ariaBusy = "false";
    this.#isCompleting = false;
  }

  #countTime() {
    const now = performance.now();
    if (this.row && !byId("delivery").open) this.row.seconds += Math.min((now - this.#activeAt) / 1000, MAX_IDLE_SECONDS);
    this.#activeAt = now;
  }
}

function caretAfterChange(before, after) {
  let kept = 0;
  while (kept < Math.min(before.length, after.length) && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  return before.startsWith(after) || after.startsWith(before) ? after.length : after.length - kept;
}
