// The page's copy of each row, and the way of its changes to the server: saving, conflicts and undoing.
import { api } from "./api.js";
import { byId, make, pause } from "./dom.js";
import { Outbox } from "./outbox.js";
import { formatCount, isMachineWork } from "./text.js";

const TYPING_PAUSE_MILLISECONDS = 500;
const MAX_UNDO_STEPS = 1000;

const pathOf = (row) => `rows/${row.id}`;
const hasConflict = () => Boolean(byId("alerts").querySelector(".conflict"));
const snapshot = (row) => ({ row, target: row.target, state: row.state, doubtful: row.doubtful });

export class Changes {
  #rows = new Map();
  #typedIn = null; // This row has text that is not in the outbox yet.
  #timer;
  #problem = "";
  #undoSteps = [];
  #redoSteps = [];
  #listener;
  #outbox;

  // `listener` has onRow(row), onSaved(row, reply, change) and onResolved(row).
  constructor(listener) {
    this.#listener = listener;
    this.#outbox = new Outbox({
      onSaved: (path, reply, change) => this.#onSaved(path, reply, change),
      onConflict: (path, { row }) => this.#onConflict(path, row),
      onStatus: (problem) => this.showStatus(problem),
    }, `${api.base}/`, api.headers);
    addEventListener("pagehide", () => this.flush());
    document.addEventListener("visibilitychange", () => this.flush());
    this.#outbox.start();
  }

  get pendingCount() {
    return this.#outbox.pending.size;
  }

  async untilSaved() {
    this.flush();
    while (this.pendingCount) {
      if (this.#problem || hasConflict()) throw new Error("Some of your changes are not saved yet; see the top of the page.");
      await pause(50);
    }
  }

  // Take a row from the server, and return the page's object for it. What is not saved yet always stays.
  adopt(fresh) {
    let row = this.#rows.get(fresh.id);
    const pending = this.#outbox.pending.get(pathOf(fresh));
    if (!row) {
      row = pending ? { ...fresh, target: pending.target, state: pending.state, doubtful: [] } : fresh;
      this.#rows.set(row.id, row);
    } else if (!pending && row !== this.#typedIn && fresh.revision >= row.revision) {
      if (fresh.revision > row.revision && fresh.target !== row.target) this.#forgetSteps(row);
      this.#update(row, fresh);
    }
    row.number = fresh.number;
    return row;
  }

  // Trust the server again on every row that has no unsaved change, as after its restart.
  distrust() {
    this.flush();
    for (const row of this.#rows.values()) if (!this.#outbox.pending.has(pathOf(row))) row.revision = 0;
  }

  // Note a row's text as it is typed. It is saved at the next pause.
  type(row, text, startsStep) {
    if (startsStep) this.#remember([row]);
    if (this.#typedIn !== row) this.flush();
    this.#apply(row, text, text ? "edited" : "draft");
    this.#typedIn = row;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), TYPING_PAUSE_MILLISECONDS);
    this.showStatus();
  }

  // Change some rows as one step that can be undone. Each change is { row, target, state }.
  commit(changes) {
    this.#remember(changes.map(({ row }) => row));
    this.#putAll(changes);
  }

  // These return the rows that they changed.
  undo() {
    return this.#travel(this.#undoSteps, this.#redoSteps);
  }

  redo() {
    return this.#travel(this.#redoSteps, this.#undoSteps);
  }

  flush() {
    if (this.#typedIn) this.#put(this.#typedIn);
  }

  showStatus(problem = this.#problem) {
    this.#problem = problem;
    const waiting = this.#outbox?.pending.size ?? 0;
    const kept = `${problem} ${formatCount(waiting, "change")} kept in this browser.`;
    const isStuck = hasConflict();
    const state = isStuck ? "Not saved: choose a version" : waiting || this.#typedIn ? "Saving…" : "Saved";
    Object.assign(byId("saving"), { textContent: problem ? kept : state, className: problem || isStuck ? "problem" : "" });
  }

  #update(row, fresh) {
    const effort = { seconds: Math.max(row.seconds, fresh.seconds), keystrokes: Math.max(row.keystrokes, fresh.keystrokes) };
    const isSame = ["target", "state", "flags", "doubtful", "confidence"].every((key) => String(row[key]) === String(fresh[key]));
    Object.assign(row, fresh, effort);
    if (!isSame) this.#listener.onRow(row);
  }

  #apply(row, target, state) {
    // The draft that the person saw is kept, for the edit distance and in case they empty the field.
    if (isMachineWork(row)) row.draft = snapshot(row);
    Object.assign(row, { target, state, doubtful: [], flags: [] });
    if (state === "draft" && !target && row.draft) {
      Object.assign(row, { target: row.draft.target, doubtful: row.draft.doubtful });
    }
  }

  #putAll(changes) {
    for (const { row, target, state } of changes) {
      this.#apply(row, target, state === "edited" || state === "confirmed" ? state : "draft");
      this.#put(row);
      this.#listener.onRow(row);
    }
  }

  #put(row) {
    if (row === this.#typedIn) this.#typedIn = null;
    const { revision, state, seconds, keystrokes, overrules } = row;
    this.#outbox.put(pathOf(row), { revision, target: row.target.toWellFormed(), state, draft: row.draft?.target, overrules, seconds, keystrokes });
  }

  #remember(rows) {
    this.#undoSteps.push(rows.map(snapshot));
    this.#undoSteps.splice(0, this.#undoSteps.length - MAX_UNDO_STEPS);
    this.#redoSteps.length = 0;
    byId("undo").disabled = false;
  }

  // Undoing must not take away what was done in another window.
  #forgetSteps(row) {
    const without = (steps) => steps.map((step) => step.filter((change) => change.row !== row)).filter((step) => step.length);
    this.#undoSteps = without(this.#undoSteps);
    this.#redoSteps = without(this.#redoSteps);
    byId("undo").disabled = !this.#undoSteps.length;
  }

  #travel(from, to) {
    const step = from.pop() ?? [];
    if (step.length) to.push(step.map(({ row }) => snapshot(row)));
    this.#putAll(step);
    byId("undo").disabled = !this.#undoSteps.length;
    return step.map(({ row }) => row);
  }

  #onSaved(path, reply, change) {
    const row = this.#rows.get(reply.row.id);
    if (!row) return;
    row.revision = reply.row.revision;
    if (this.#outbox.pending.get(path) !== change || row === this.#typedIn) return;
    this.#update(row, reply.row);
    this.#listener.onSaved(row, reply, change);
  }

  // Ask which text should stay. `stored` is null if the sentence is no longer in the source.
  #onConflict(path, stored) {
    const quoted = (label, text) => make("p", {}, make("b", {}, label), make("bdi", {}, text));
    const resolve = (keepsOwn) => {
      this.flush();
      const own = this.#outbox.pending.get(path);
      notice.remove();
      this.#outbox.drop(path);
      if (!stored) return;
      const row = this.adopt(stored);
      this.#update(row, stored);
      if (keepsOwn) this.commit([{ row, target: own.target, state: own.state }]);
      else this.#forgetSteps(row);
      this.#listener.onResolved(row);
    };
    const button = (label, keepsOwn) => make("button", { onclick: () => resolve(keepsOwn) }, label);
    const own = quoted("Here: ", this.#outbox.pending.get(path).target);
    const notice = make("div", { className: "warning conflict", role: "alert" }, stored
      ? [make("p", {}, `Segment ${stored.number} was also changed in another window, or in the file.`), own, quoted("There: ", stored.target),
        make("div", { className: "buttons" }, button("Keep this one", true), button("Keep the other", false))]
      : [make("p", {}, "This could not be saved, since its sentence is no longer in the source. Copy it if you need it."), own,
        button("Discard it", false)]);
    byId("alerts").append(notice);
  }
}
