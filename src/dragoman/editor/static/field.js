// The field in which a translation is typed: black text with whole tags, and a grey completion after it.
import { make } from "./dom.js";
import { closingOf, findPieces, markWord, missingPieces, readText, renderText, splitPieces, UNSPACED } from "./text.js";


export class Field {
  #input = make("div", { className: "input", contentEditable: "plaintext-only", role: "textbox", ariaMultiLine: "true" });
  #underlay = make("div", { className: "underlay", ariaHidden: "true" });
  #pieces = [];
  #completion = "";
  #doubtful = new Set();
  #isDismissed = false;
  #isComposing = false;
  #addedSpaceTo = null; // This is the text after a word was taken with its space.
  #selection = [0, 0];
  #dragged = null;
  #onChange;
  #words;
  #closesUp;
  element = make("div", { className: "field" }, this.#input, this.#underlay);
  text = "";

  // `onChange(isTyping)` is called after each change that a person makes.
  constructor(language, onChange) {
    this.#onChange = onChange;
    this.#words = new Intl.Segmenter(undefined, { granularity: "word" });
    // French has a space before its other marks.
    this.#closesUp = /^fr\b/.test(language.code) ? /^[,.)]$/ : /^[,.)?!:;]$/;
    this.element.dir = language.direction;
    this.element.lang = language.code;
    const input = this.#input;
    input.ariaLabel = "Translation";
    input.addEventListener("beforeinput", (event) => this.#beforeInput(event));
    input.addEventListener("input", () => this.#readInput());
    input.addEventListener("compositionstart", () => {
      this.#isComposing = true;
      this.#showGhost();
    });
    input.addEventListener("compositionend", () => {
      this.#isComposing = false;
      this.#readInput(true);
    });
    input.addEventListener("copy", (event) => this.#copy(event));
    input.addEventListener("cut", (event) => {
      this.#copy(event);
      this.insert("");
    });
    input.addEventListener("paste", (event) => {
      event.preventDefault();
      this.insert(event.clipboardData.getData("text/plain").replace(/\r\n?/g, "\n").replace(/\n+$/, ""));
    });
    input.addEventListener("dragstart", (event) => this.#startDrag(event));
    input.addEventListener("dragend", () => (this.#dragged = null));
    input.addEventListener("drop", (event) => this.#drop(event));
    this.#underlay.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.takeRest(offsetAtPoint(this.#underlay, event));
    });
    document.addEventListener("selectionchange", () => this.#noteSelection());
  }

  get hasFocus() {
    return document.activeElement === this.#input;
  }

  get isDismissed() {
    return this.#isDismissed;
  }

  get isComposing() {
    return this.#isComposing;
  }

  get selection() {
    this.#noteSelection();
    return this.#selection;
  }

  get selectedText() {
    return this.text.slice(...this.selection);
  }

  get isAtEnd() {
    return this.#selection[0] === this.text.length;
  }

  get isOneLine() {
    return this.element.offsetHeight < 2 * parseFloat(getComputedStyle(this.#input).lineHeight);
  }

  // These are the letters with which the text ends.
  get wordStart() {
    return /[\p{L}\p{M}\p{N}_\u200c\u200d]*$/u.exec(this.text.slice(-100))[0];
  }

  get completion() {
    return this.#completion;
  }

  get fitsCompletion() {
    return this.#completion.length > this.text.length && this.#completion.startsWith(this.text);
  }

  // This is the grey text.
  get ghost() {
    const isShown = this.fitsCompletion && this.isAtEnd && !this.#isDismissed && !this.#isComposing;
    return isShown ? this.#completion.slice(this.text.length) : "";
  }

  open(pieces, text) {
    this.#pieces = pieces;
    this.#completion = "";
    this.#doubtful = new Set();
    this.#isComposing = false;
    this.show(text);
  }

  // Show a text that does not count as a change.
  show(text, caret = text.length) {
    this.text = text;
    this.#isDismissed = false;
    this.#render([caret, caret]);
  }

  suggest(completion) {
    this.#completion = completion;
    this.#showGhost();
  }

  // These words are underlined wherever they stand, in grey or in black, for as long as the segment is open.
  doubt(words) {
    this.#doubtful = new Set(words);
    this.#showGhost();
  }

  dismiss() {
    this.#isDismissed = true;
    this.#showGhost();
  }

  focus() {
    const selection = this.#selection;
    this.#input.focus({ preventScroll: true });
    this.#select(selection);
  }

  replace(text, caret = text.length, isTyping = false) {
    const isChanged = text !== this.text;
    this.show(text, caret);
    this.focus();
    if (isChanged) this.#onChange(isTyping);
  }

  insert(words) {
    const [start, end] = this.selection;
    this.replace(this.text.slice(0, start) + words + this.text.slice(end), start + words.length);
  }

  takeWord(word = this.#nextWord()) {
    this.replace(this.text + word);
    this.#addedSpaceTo = this.text.endsWith(" ") ? this.text : null;
  }

  takeRest(caret) {
    this.replace(this.text + this.ghost, caret);
  }

  // Put a piece at the cursor, or its pair around the selection. One that the text has already is moved.
  placePiece(piece = missingPieces(this.text, this.#pieces)[0]) {
    if (piece === undefined) return false;
    let text = this.text;
    let [start, end] = this.selection;
    const closing = start < end ? closingOf(piece, this.#pieces) : undefined;
    for (const moved of closing ? [piece, closing] : [piece]) {
      if (missingPieces(text, this.#pieces).includes(moved)) continue;
      const old = findPieces(text, this.#pieces).find((part) => part.text === moved).start;
      text = text.slice(0, old) + text.slice(old + moved.length);
      if (old < start) start -= moved.length;
      if (old < end) end -= moved.length;
    }
    const placed = closing ? piece + text.slice(start, end) + closing : piece + text.slice(start, end);
    this.replace(text.slice(0, start) + placed + text.slice(end), start + placed.length);
    return true;
  }

  #nextWord() {
    const ghost = this.ghost;
    let word = "";
    for (const part of splitPieces(ghost, this.#pieces)) {
      const [start] = part.isPiece ? [part.text] : part.text.match(word.trim() ? /^\S* ?/ : /^\s*\S* ?/);
      if (!part.isPiece && UNSPACED.test(start)) {
        const first = [...this.#words.segment(start)].find(({ segment }) => segment.trim());
        return word + start.slice(0, first.index + first.segment.length);
      }
      word += start;
      if (start !== part.text || (word.trim() && word.endsWith(" "))) break;
    }
    return word;
  }

  #beforeInput(event) {
    if (event.inputType === "insertParagraph" || event.inputType === "insertLineBreak") {
      event.preventDefault();
      this.insert("\n");
    } else if (event.inputType === "insertText" && this.text === this.#addedSpaceTo && this.selection[0] === this.text.length) {
      // The space that came with a word gives way to a comma, and is not typed twice.
      this.#addedSpaceTo = null;
      if (event.data === " " || this.#closesUp.test(event.data)) event.preventDefault();
      if (this.#closesUp.test(event.data)) this.replace(this.text.slice(0, -1) + event.data, undefined, true);
    }
  }

  #readInput(hasComposed = false) {
    const text = readText(this.#input);
    const isChanged = text !== this.text;
    this.text = text;
    this.#isDismissed = false;
    this.#addedSpaceTo = null;
    this.#noteSelection();
    // Rebuilding the nodes would break an input method's composition, and a spelling checker's marks.
    const shown = this.#input.querySelectorAll(".piece").length;
    const needsPieces = shown !== findPieces(text, this.#pieces).length;
    if (!this.#isComposing && (needsPieces || !text)) this.#render(this.#selection);
    this.#showGhost();
    if (isChanged || hasComposed) this.#onChange(true);
  }

  #render(selection) {
    const nodes = renderText(this.text, this.#pieces);
    this.#input.replaceChildren(...nodes, ...(this.text.endsWith("\n") ? [make("br")] : []));
    for (const piece of this.#input.querySelectorAll(".piece")) piece.draggable = true;
    this.#selection = selection;
    if (this.hasFocus) this.#select(selection);
    this.#showGhost();
  }

  #showGhost() {
    const { text, ghost } = this;
    const marks = [...this.#doubtful].flatMap((word) => markWord(text + ghost, word, "doubtful"));
    const inGhost = marks.map((mark) => ({ ...mark, start: mark.start - text.length, end: mark.end - text.length }));
    inGhost.push({ start: 0, end: this.#nextWord().trimEnd().length, className: "next" });
    this.#underlay.replaceChildren(make("span", { className: "typed" }, renderText(text, this.#pieces, marks)));
    if (ghost) this.#underlay.append(make("wbr"), make("span", { className: "ghost" }, renderText(ghost, this.#pieces, inGhost)));
  }

  #noteSelection() {
    const selection = getSelection();
    const range = selection.rangeCount ? selection.getRangeAt(0) : null;
    if (!range || !this.#input.contains(range.commonAncestorContainer)) return;
    const wasAtEnd = this.isAtEnd;
    this.#selection = [
      offsetOf(this.#input, range.startContainer, range.startOffset),
      offsetOf(this.#input, range.endContainer, range.endOffset),
    ];
    if (wasAtEnd !== this.isAtEnd) this.#showGhost();
  }

  #select([start, end]) {
    getSelection().setBaseAndExtent(...pointAt(this.#input, start), ...pointAt(this.#input, end));
    this.#selection = [start, end];
  }

  #copy(event) {
    event.preventDefault();
    if (this.selectedText) event.clipboardData.setData("text/plain", this.selectedText);
  }

  #startDrag(event) {
    const piece = event.target.dataset?.piece;
    const start = piece ? offsetOf(this.#input, event.target.parentNode, [...event.target.parentNode.childNodes].indexOf(event.target)) : 0;
    this.#dragged = piece ? [start, start + piece.length] : this.selection;
    event.dataTransfer.setData("text/plain", this.text.slice(...this.#dragged));
  }

  #drop(event) {
    event.preventDefault();
    const words = event.dataTransfer.getData("text/plain");
    const [start, end] = this.#dragged ?? [0, 0];
    const point = offsetAtPoint(this.#input, event) ?? this.text.length;
    const offset = point <= start ? point : Math.max(start, point - (end - start));
    const rest = this.text.slice(0, start) + this.text.slice(end);
    this.replace(rest.slice(0, offset) + words + rest.slice(offset), offset + words.length);
  }
}

// Count the characters before a point of the DOM. A point inside a piece counts as after it.
function offsetOf(root, node, offset) {
  const range = new Range();
  range.setStart(root, 0);
  range.setEnd(node, offset);
  return readText(range.cloneContents()).length;
}

export function offsetAtPoint(root, { clientX, clientY }) {
  const position = document.caretPositionFromPoint?.(clientX, clientY);
  return position && root.contains(position.offsetNode) ? offsetOf(root, position.offsetNode, position.offset) : undefined;
}

function pointAt(root, offset) {
  let end = 0;
  for (const [index, node] of [...root.childNodes].entries()) {
    const start = end;
    end += readText(node).length;
    if (node.nodeType === Node.TEXT_NODE && offset <= end) return [node, offset - start];
    if (offset <= start) return [root, index];
  }
  return [root, root.childNodes.length];
}
