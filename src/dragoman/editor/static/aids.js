// The side panel: neighbours, fuzzy matches, terms, the concordance and a segment's history.
import { api } from "./api.js";
import { diffWords } from "./diff.js";
import { byId, focusOn, make } from "./dom.js";
import { markMatches, numberedTags, renderText } from "./text.js";

const STATE_NAMES = { approved: "Confirmed", edited: "Edited", draft: "Draft", "from memory": "From memory" };
const DIFF_TAGS = { same: "span", removed: "del", added: "ins" };

const note = (text) => make("p", { className: "note" }, text);
const withTags = (text, marks) => renderText(text, numberedTags(text), marks);
const showDiff = (before, after) => diffWords(before, after).map(({ kind, text }) => make(DIFF_TAGS[kind], {}, withTags(text)));

export class Aids {
  #project;
  #listener;
  #row = null;
  #searches = 0;
  matches = [];

  // `listener` has replace(text), insert(text), onTerms(row, terms), onTermsChanged() and onError(error).
  constructor(project, listener) {
    this.#project = project;
    this.#listener = listener;
    byId("concordance-form").onsubmit = (event) => event.preventDefault();
    byId("concordance-text").oninput = () => this.#searchConcordance().catch(listener.onError);
    byId("term-form").onsubmit = () => this.#setTerm(byId("term-source").value, byId("term-target").value);
  }

  async show(row, showsNeighbours) {
    if (row !== this.#row) {
      // A match of the last segment must not be taken for one of this.
      this.matches = [];
      for (const id of ["matches", "terms", "history"]) byId(id).inert = true;
    }
    this.#row = row;
    const aids = await api.call(`/rows/${row.id}/aids`);
    if (row !== this.#row) return;
    this.matches = aids.matches;
    const repeated = aids.repetitions && note(`This sentence comes ${aids.repetitions + 1} times in the project.`);
    fill("matches", [...aids.matches.map((match, index) => this.#match(row, match, index)), repeated], "None of 70% or more.");
    fill("terms", aids.terms.map((term) => this.#term(term)), "None in this segment.");
    fill("history", this.#history(aids.history), "No changes yet.");
    byId("neighbours-part").hidden = !showsNeighbours;
    fill("neighbours", [...aids.before, row, ...aids.after].map((other) => this.#neighbour(other, other === row)));
    this.#listener.onTerms(row, aids.terms);
  }

  lookUp(words) {
    if (words) byId("concordance-text").value = words;
    else focusOn("concordance-text");
    this.#searchConcordance().catch(this.#listener.onError);
  }

  askForTerm(source, target) {
    byId("term-source").value = source;
    byId("term-target").value = target;
    byId("term-dialog").showModal();
    focusOn(source ? "term-target" : "term-source");
  }

  #side(side, nodes) {
    const { code, direction } = this.#project[side];
    return make("span", { className: side === "source" ? "original" : "", lang: code, dir: direction }, nodes);
  }

  #match(row, { percent, origin, source, target, fitted }, index) {
    return make("button", { className: "entry match", onclick: () => this.#listener.replace(fitted) },
      make("span", { className: "head" },
        make("span", { className: percent === 100 ? "percent exact" : "percent" }, `${percent}%`), origin,
        make("kbd", { className: "keys" }, `Ctrl+${index + 1}`)),
      this.#side("source", showDiff(source, row.source)),
      this.#side("target", withTags(target)));
  }

  #term({ entry, targets, is_added }) {
    return make("div", { className: "term-line" }, make("bdi", {}, entry), "→",
      targets.map((target) => make("button", { dir: "auto", onclick: () => this.#listener.insert(target) }, target)),
      is_added && make("button", { className: "link", onclick: () => this.#setTerm(entry, null) }, "Remove"));
  }

  async #setTerm(source, target) {
    await api.call("/terms", { source, target }).then(this.#listener.onTermsChanged, this.#listener.onError);
  }

  #neighbour(row, isHere) {
    return make("div", { className: isHere ? "neighbour here" : "neighbour" },
      make("p", {}, row.speaker && make("bdi", { className: "speaker" }, `${row.speaker}: `), this.#side("source", renderText(row.source, row.pieces))),
      !isHere && make("p", {}, this.#side("target", renderText(row.target, row.pieces))));
  }

  #history(versions) {
    return versions.map(({ state, target, time }, index) => {
      const when = time ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "";
      return make("button", { className: "entry", title: "Go back to this text", onclick: () => this.#listener.replace(target) },
        make("span", { className: "head" }, make("b", {}, STATE_NAMES[state]), when),
        this.#side("target", index ? showDiff(versions[index - 1].target, target) : withTags(target)));
    }).reverse();
  }

  async #searchConcordance() {
    const text = byId("concordance-text").value.trim();
    const search = ++this.#searches;
    const { lines } = await api.call("/concordance", { text });
    if (search !== this.#searches) return;
    const marked = (words) => withTags(words, markMatches(words, text, "found"));
    fill("concordance", lines.map(({ source, target, origin }) => make("div", { className: "entry", title: origin },
      this.#side("source", marked(source)), this.#side("target", marked(target)))), text && "Not found.");
  }
}

function fill(id, nodes, whenEmpty = "") {
  const present = nodes.filter(Boolean);
  byId(id).replaceChildren(...(present.length || !whenEmpty ? present : [note(whenEmpty)]));
  byId(id).inert = false;
}
