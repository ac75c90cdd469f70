// A text in which spans are chosen by mouse, finger or keyboard. Outside, offsets count code points.
import { make } from "./dom.js";
import { paragraph } from "./texts.js";

export class Passage {
  #marks = [];
  #cursor = null;

  // `choose(span, isWord)` hears of each choice.
  constructor(text, language, choose) {
    this.text = text;
    this.choose = choose;
    this.element = Object.assign(paragraph(language, ""), { tabIndex: 0 });
    this.element.classList.add("passage");
    const segments = (granularity) => [...new Intl.Segmenter(undefined, { granularity }).segment(text)];
    let count = 0;
    // The browser counts UTF-16 units. Each boundary between visible characters is known in both ways.
    this.boundaries = [{ units: 0, points: 0 }, ...segments("grapheme").map(({ index, segment }) =>
      ({ units: index + segment.length, points: (count += [...segment].length) }))];
    this.words = segments("word").filter(({ segment }) => segment.trim())
      .map(({ index, segment }) => this.#span(index, index + segment.length));
    this.element.onclick = (event) => this.#clicked(event);
    this.element.onblur = () => this.#moveTo(null);
    this.#draw();
  }

  #span(from, to) {
    const start = this.boundaries.findLast(({ units }) => units <= from).points;
    return { start, end: this.boundaries.find(({ units }) => units >= to).points };
  }

  slice({ start, end }) {
    return [...this.text].slice(start, end).join("");
  }

  // Each mark is a span with a `kind`.
  show(marks) {
    this.#marks = marks;
    this.#draw();
  }

  // What was dragged over, as far as it lies in this text.
  takeSelection() {
    const selection = getSelection();
    if (selection.isCollapsed || !this.element.contains(selection.anchorNode)) return false;
    const range = selection.getRangeAt(0);
    const offset = (node, at, outside) => {
      if (!this.element.contains(node)) return outside;
      const before = new Range();
      before.setStart(this.element, 0);
      before.setEnd(node, at);
      return before.toString().length;
    };
    const [from, to] = [offset(range.startContainer, range.startOffset, 0), offset(range.endContainer, range.endOffset, this.text.length)];
    const chosen = this.text.slice(from, to);
    selection.removeAllRanges();
    const span = this.#span(to - chosen.trimStart().length, from + chosen.trimEnd().length);
    this.choose(chosen.trim() ? span : { start: span.start, end: span.start }, false);
    return true;
  }

  #clicked(event) {
    const at = Number(event.target.dataset.start);
    const word = this.words.find(({ start, end }) => start <= at && at < end);
    const gap = Number.isNaN(at) ? this.boundaries.at(-1).points : Number(event.target.dataset.end);
    if (event.target.isConnected && !this.justDragged) this.choose(word ?? { start: gap, end: gap }, Boolean(word));
  }

  press(event) {
    const forward = getComputedStyle(this.element).direction === "rtl" ? -1 : 1;
    const step = { ArrowRight: forward, ArrowLeft: -forward, Home: -Infinity, End: Infinity }[event.key];
    const span = this.#cursorSpan() ?? { start: 0, end: 0 };
    if (step && this.words.length) {
      const at = Math.max(0, Math.min((this.#cursor?.at ?? -1) + step, this.words.length - 1));
      this.#moveTo({ at, from: event.shiftKey ? (this.#cursor?.from ?? at) : at });
    } else if (event.key === " " || (event.key === "Enter" && this.#cursor)) {
      this.choose(this.#cursorSpan() ?? { start: 0, end: this.boundaries.at(-1).points }, false);
    } else if (event.key.toLowerCase() === "g") {
      const at = event.shiftKey ? span.end : span.start;
      this.choose({ start: at, end: at }, false);
    } else {
      return false;
    }
    return true;
  }

  #moveTo(cursor) {
    if (cursor === this.#cursor) return;
    this.#cursor = cursor;
    this.#draw();
  }

  #cursorSpan() {
    const { at, from } = this.#cursor ?? {};
    return this.#cursor && { start: this.words[Math.min(at, from)].start, end: this.words[Math.max(at, from)].end };
  }

  #draw() {
    const marks = [...this.#marks, ...(this.#cursor ? [{ ...this.#cursorSpan(), kind: "cursor" }] : [])];
    const points = [...this.text];
    const ends = [...this.words, ...marks].flatMap(({ start, end }) => [start, end]);
    const cuts = [...new Set([0, points.length, ...ends])].sort((one, other) => one - other);
    this.element.replaceChildren(...cuts.flatMap((start, at) => {
      const end = cuts[at + 1];
      const gaps = marks.filter((mark) => mark.start === start && mark.end === start);
      const over = marks.filter((mark) => mark.start <= start && end <= mark.end).map(({ kind }) => kind);
      const piece = make("span", { className: over.join(" ") }, points.slice(start, end ?? start).join(""));
      piece.classList.toggle("overlap", over.filter((kind) => kind.includes("error")).length > 1);
      Object.assign(piece.dataset, { start, end });
      return [...gaps.map(({ kind }) => make("span", { className: `gap ${kind}` })), ...(end === undefined ? [] : [piece])];
    }));
  }
}
