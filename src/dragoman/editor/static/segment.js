// The segment that is being translated: its field, its completions, its live checks and its time.
import { api } from "./api.js";
import { byId, make, storage } from "./dom.js";
import { Field } from "./field.js";
import { hasAllPieces, isMachineWork, markDoubtful, missingPieces } from "./text.js";

const CHECK_PAUSE_MILLISECONDS = 350;
const SENTENCE_END = /\p{Sentence_Terminal}\s*$/u;
const UNDO_PAUSE_MILLISECONDS = 1000;
const MAX_IDLE_SECONDS = 120; // A longer time without a key or a click counts as this much.

export class ActiveSegment {
  #changes;
  #list;
  #onConfirm;
  #checks = make("ul", { className: "checks", ariaLive: "polite" });
  #choices = make("span", { className: "choices" });
  #words = [];
  #hint;
  #keys;
  #isStale = false;
  #isTouched = false;
  #isCompleting = false;
  #checkTimer;
  #typedAt = 0;
  #activeAt = 0;
  field;
  row = null;

  constructor(project, list, changes, onConfirm) {
    this.#list = list;
    this.#onConfirm = onConfirm;
    this.#changes = changes;
    this.field = new Field(project.target, (isTyping) => this.#onChange(isTyping));
    const key = (name, action) => make("span", {}, make("kbd", {}, name), ` ${action}`);
    this.#keys = make("div", { className: "hint keys" }, key("Tab", "next word"), key("End", "all the grey"), key("Enter", "confirm"));
    this.#hint = make("div", { className: "hint" }, this.#choices,
      make("button", { className: "primary", tabIndex: -1, title: "Enter", onclick: () => onConfirm(false) }, "Confirm"));
    for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, () => this.#countTime(), { capture: true, passive: true });
    addEventListener("blur", () => this.#countTime(true));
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
    this.#list.elementOf(row).querySelector(".source").after(this.#keys);
    this.field.open(row.pieces, "");
    this.#showChecks([]);
    this.#showChoices([]);
    this.showRow();
  }

  close() {
    const row = this.row;
    this.#countTime();
    this.#changes.flush();
    clearTimeout(this.#checkTimer);
    this.row = this.#list.activeId = null;
    this.#keys.remove();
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
    if (isDraft) {
      field.suggest(row.target);
      field.doubt(markDoubtful(row).map(({ start, end }) => row.target.slice(start, end)));
    }
    this.#complete();
    this.#list.render(row);
    this.markMissingPieces();
    if (row.state === "edited") this.#checkSoon();
    else this.#showChecks(row.flags.map((message) => make("li", {}, message)));
  }

  takeChoice(index) {
    const word = this.#words[index];
    if (word && this.field.isAtEnd) this.field.takeWord(`${word.slice(this.field.wordStart.length)} `);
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

  // Any other text needs the server's opinion before the page moves on.
  get isSurelyWhole() {
    return Boolean(this.text) && hasAllPieces(this.text, this.row.pieces);
  }

  // Run the checks, and return why the text cannot be confirmed, if so.
  async check(text = this.text) {
    clearTimeout(this.#checkTimer);
    const row = this.row;
    const typed = this.field.text;
    const { flags, error, repaired, may_overrule } = await api.call(`/rows/${row.id}/check`, { text: text.toWellFormed() });
    if (row !== this.row || typed !== this.field.text) return error;
    const repair = repaired && make("button", { className: "link", onclick: () => this.field.replace(repaired) }, "Repair");
    const overrule = may_overrule && make("button", { className: "link", onclick: () => this.#onConfirm(true) }, "Confirm anyway (Ctrl+Shift+Enter)");
    this.#showChecks([
      ...(error ? [make("li", { className: "error" }, `Cannot be confirmed: ${error}. `, repair, " ", overrule)] : []),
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
    // The choices that still fit stay until the new ones come.
    const start = field.wordStart;
    this.#showChoices(start && field.isAtEnd ? this.#words.filter((word) => word.startsWith(start)) : []);
    this.#changes.type(row, field.text, startsStep && !(field.isComposing && row.state === "edited"));
    this.#list.render(row);
    this.markMissingPieces();
    if (!field.text && row.target) field.suggest(row.target);
    this.#complete();
    this.#checkSoon();
  }

  // Ask for one completion at a time, until there is one for the text as it stands.
  async #complete() {
    this.#isStale = true;
    if (this.#isCompleting) return;
    this.#isCompleting = true;
    const field = this.field;
    field.element.ariaBusy = "true";
    while (this.row && this.#isStale) {
      this.#isStale = false;
      const row = this.row;
      const typed = field.text;
      if (!field.isAtEnd || field.isComposing || row.state === "confirmed" || row.state === "untranslated") continue;
      // Grey text that still fits is kept, so that it does not change under the person's eyes.
      const completion = field.fitsCompletion ? field.completion : null;
      const answer = await api.call(`/rows/${row.id}/complete`, { text: typed.toWellFormed(), completion }).catch(() => null);
      if (!answer || row !== this.row) continue;
      if (!field.fitsCompletion && answer.text.startsWith(field.text)) field.suggest(answer.text);
      if (typed === field.text) this.#showChoices(answer.choices);
    }
    if (this.row) this.markMissingPieces();
    field.element.ariaBusy = "false";
    this.#isCompleting = false;
  }

  #showChoices(words) {
    this.#words = words;
    this.#choices.replaceChildren(...words.map((word, index) =>
      make("button", { className: "word", tabIndex: -1, onclick: () => this.takeChoice(index) },
        make("kbd", { className: "keys" }, `F${index + 2}`), make("bdi", {}, word))));
  }

  #countTime(isInWindow = document.hasFocus()) {
    const now = performance.now();
    if (this.row && isInWindow && !byId("delivery").open) this.row.seconds += Math.min((now - this.#activeAt) / 1000, MAX_IDLE_SECONDS);
    this.#activeAt = now;
  }
}

function caretAfterChange(before, after) {
  let kept = 0;
  while (kept < Math.min(before.length, after.length) && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  return before.startsWith(after) || after.startsWith(before) ? after.length : after.length - kept;
}
