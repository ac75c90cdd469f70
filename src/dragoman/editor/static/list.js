// The list of segments. It holds only the rows near those in view, and loads others as it is scrolled.
import { api } from "./api.js";
import { byId, make } from "./dom.js";
import { isMachineWork, markDoubtful, markMatches, renderText } from "./text.js";

const ROWS_AT_ONCE = 50;
const MAX_ROWS = 300;
const LOAD_MARGIN_PIXELS = 900;

export class RowList {
  #elements = new Map();
  #visible = new Set();
  #hasEarlier = false;
  #hasLater = false;
  #generation = 0;
  #loading = null;
  #project;
  #listener;
  #observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) this.#visible[isIntersecting ? "add" : "delete"](target.dataset.id);
  }, { root: byId("list"), rootMargin: "200px" });

  rows = [];
  filter = {};
  total = 0;
  activeId = null;

  // `listener` has adopt(row), which returns the page's own object for a row, onClick(row, event) and onError(error).
  constructor(project, listener) {
    this.#project = project;
    this.#listener = listener;
    byId("list").addEventListener("scroll", () => this.#loadNearEdges().catch(listener.onError));
  }

  get isFiltered() {
    return Object.keys(this.filter).length > 0;
  }

  get visibleRows() {
    return this.rows.filter((row) => this.#visible.has(row.id));
  }

  elementOf(row) {
    return this.#elements.get(row.id);
  }

  // Show the rows around a number. Return false if a later call has taken over.
  async load(number, filter = this.filter) {
    const generation = ++this.#generation;
    const answer = await api.call("/window", { number, before: ROWS_AT_ONCE / 2, after: ROWS_AT_ONCE, filter });
    if (generation !== this.#generation) return false;
    this.#remove(this.rows);
    this.filter = filter;
    this.total = answer.total;
    this.#hasEarlier = answer.has_earlier;
    this.#hasLater = answer.has_later;
    this.activeId = null;
    this.rows = answer.rows.map(this.#listener.adopt);
    byId("rows").append(...this.rows.map((row) => this.#create(row)));
    byId("empty").hidden = this.rows.length > 0;
    this.#showFileNames();
    return true;
  }

  // Return the row before or after one, which may have to be loaded.
  async step(row, direction) {
    const neighbour = () => this.rows[this.rows.indexOf(row) + direction];
    if (!neighbour()) await this.#extend(direction);
    return neighbour();
  }

  // Keep the row in the upper half of the list, with some rows above it for their context.
  reveal(row, isCentred) {
    const list = byId("list");
    const top = this.elementOf(row).getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (isCentred) list.scrollTop += top - 0.3 * list.clientHeight;
    this.elementOf(row).scrollIntoView({ block: "nearest" });
    this.#loadNearEdges().catch(this.#listener.onError);
  }

  render(row) {
    const element = this.elementOf(row);
    if (!element) return;
    const isActive = row.id === this.activeId;
    const box = element.querySelector(".row");
    box.className = `row ${row.state}${row.continues ? " continues" : ""}${isActive ? " active" : ""}`;
    const [label, title] = describeState(row);
    Object.assign(element.querySelector(".state"), { textContent: label, title });
    element.querySelector(".number").textContent = row.number;
    if (isActive) return;
    const marks = [...(isMachineWork(row) ? markDoubtful(row) : []), ...this.#found(row.target, "source")];
    element.querySelector(".translation").replaceChildren(
      this.#text("target", renderText(row.target, row.pieces, marks)),
      make("ul", { className: "flags" }, row.flags.map((flag) => make("li", { title: flag }, flag))));
  }

  renderSource(row, marks = []) {
    const nodes = renderText(row.source, row.pieces, [...marks, ...this.#found(row.source, "target")]);
    this.elementOf(row)?.querySelector(".source").replaceChildren(...nodes);
  }

  #found(text, unlessSide) {
    const { text: words, side, match_case } = this.filter;
    return side === unlessSide ? [] : markMatches(text, words, "found", match_case);
  }

  #text(side, nodes) {
    const { code, direction } = this.#project[side];
    return make("div", { className: `text ${side}`, lang: code, dir: direction }, nodes);
  }

  #create(row) {
    const details = [row.count === null ? "" : `plural form for ${row.count}`, row.context, row.note].filter(Boolean).join(" · ");
    const about = !row.continues && (row.speaker || details) && make("div", { className: "about" },
      row.speaker && make("bdi", { className: "speaker" }, row.speaker), row.speaker && details && " · ", make("bdi", {}, details));
    const box = make("div", { className: "row", onclick: (event) => this.#listener.onClick(row, event) },
      make("div", { className: "number", title: `${row.file}, line ${row.line}` }),
      make("div", { className: "cell" }, about, this.#text("source", [])),
      make("div", { className: "cell translation" }),
      make("div", { className: "state" }));
    const element = make("div", {}, make("div", { className: "file", hidden: true }, row.file), box);
    element.dataset.id = row.id;
    this.#elements.set(row.id, element);
    this.#observer.observe(element);
    this.renderSource(row);
    this.render(row);
    return element;
  }

  #remove(rows) {
    for (const row of rows) {
      this.#observer.unobserve(this.elementOf(row));
      this.elementOf(row).remove();
      this.#elements.delete(row.id);
      this.#visible.delete(row.id);
    }
  }

  #showFileNames() {
    if (this.#project.files.length < 2) return;
    this.rows.forEach((row, index) => {
      this.elementOf(row).firstChild.hidden = row.file === this.rows[index - 1]?.file;
    });
  }

  async #loadNearEdges() {
    const list = byId("list");
    if (list.scrollHeight - list.scrollTop - list.clientHeight < LOAD_MARGIN_PIXELS) await this.#extend(1);
    if (list.scrollTop < LOAD_MARGIN_PIXELS) await this.#extend(-1);
  }

  async #extend(direction) {
    while (this.#loading) await this.#loading.catch(() => {});
    if (!this.rows.length || !(direction > 0 ? this.#hasLater : this.#hasEarlier)) return;
    this.#loading = direction > 0 ? this.#loadLater() : this.#loadEarlier();
    await this.#loading.finally(() => (this.#loading = null));
    this.#showFileNames();
  }

  async #loadLater() {
    const generation = this.#generation;
    const answer = await api.call("/window", { number: this.rows.at(-1).number + 1, after: ROWS_AT_ONCE, filter: this.filter });
    if (generation !== this.#generation) return;
    const rows = this.#newRows(answer);
    this.#hasLater = answer.has_later;
    this.rows.push(...rows);
    byId("rows").append(...rows.map((row) => this.#create(row)));
    const surplus = this.rows.slice(0, Math.max(0, this.rows.length - MAX_ROWS));
    if (this.#drop(surplus)) this.#hasEarlier = true;
  }

  async #loadEarlier() {
    const generation = this.#generation;
    const answer = await api.call("/window", { number: this.rows[0].number, before: ROWS_AT_ONCE, filter: this.filter });
    if (generation !== this.#generation) return;
    const rows = this.#newRows(answer);
    const first = this.elementOf(this.rows[0]);
    const top = first.getBoundingClientRect().top;
    this.#hasEarlier = answer.has_earlier;
    this.rows.unshift(...rows);
    byId("rows").prepend(...rows.map((row) => this.#create(row)));
    byId("list").scrollTop += first.getBoundingClientRect().top - top;
    if (this.#drop(this.rows.slice(MAX_ROWS))) this.#hasLater = true;
  }

  #newRows(answer) {
    return answer.rows.filter((row) => !this.#elements.has(row.id)).map(this.#listener.adopt);
  }

  #drop(rows) {
    if (!rows.length || rows.some((row) => row.id === this.activeId)) return false;
    this.#remove(rows);
    this.rows = this.rows.filter((row) => this.#elements.has(row.id));
    return true;
  }
}

function describeState({ state, origin, confidence }) {
  if (state === "confirmed") return ["✓", "Confirmed"];
  if (state === "edited") return ["edited", "Edited, and not confirmed"];
  if (state === "memory") return origin === "corrections" ? ["repeat", "A repetition of what you confirmed"] : ["TM", "From the memory"];
  if (state === "untranslated") return ["", "No draft yet"];
  return confidence === null ? ["draft", "A draft"] : [`${Math.round(100 * confidence)}%`, "A draft, with the model's confidence"];
}
