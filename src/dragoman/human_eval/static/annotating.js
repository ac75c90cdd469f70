// The screen on which a rater marks MQM errors in the translations of one sentence.
import { make } from "./dom.js";
import { errorEditor } from "./error-editor.js";
import { Passage } from "./passage.js";
import { card, letter, sourceCard } from "./texts.js";

export function annotatingScreen(work, item, onChange, setEditingError) {
  const annotations = item.answer.verdicts;
  // Each translation has a list of rows. A row stays the same object while its error is changed or removed,
  // and `previous` is what Undo brings back.
  const rows = annotations.map(({ errors }) => errors.map((error) => ({ error, previous: null })));
  let active = 0; // The index of the translation that is being annotated.
  let draft = null; // The span in the editor: { side, start, end, replacedRow }.
  const drawnStates = [];
  const editor = errorEditor(work, { onSave: saveDraft, onCancel: () => closeEditor(), onGap: collapseDraft });
  const source = new Passage(item.source, work.languages.source,
    (span, isWord) => openEditor(active, "source", span, isWord));
  const targets = item.texts.map((text, index) =>
    new Passage(text, work.languages.target, (span, isWord) => openEditor(index, "target", span, isWord)));
  const passages = [source, ...targets];
  const lists = targets.map(() => make("ul", { className: "errors" }));
  const cards = targets.map(translationCard);
  const hint = make("p", { className: "warning", hidden: true });

  function translationCard(passage, index) {
    const omission = make("button", { className: "quiet", onclick: () => askForSource(index) }, "Something is missing");
    const element = card(`Translation ${letter(index)}`, passage.element, lists[index], omission);
    element.addEventListener("focusin", () => {
      if (draft || active === index) return;
      active = index;
      draw();
    });
    // The second half of a double click would press whichever button has moved under the pointer.
    element.addEventListener("click", (event) => {
      if (event.detail < 2 || !event.target.closest("button")) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
    return element;
  }

  function askForSource(index) {
    closeEditor(false);
    active = index;
    hint.textContent = `Select the words that translation ${letter(index)} leaves out.`;
    hint.hidden = false;
    source.element.focus();
    draw();
  }

  function openEditor(index, side, span, isWord, replacedRow = null) {
    let { start, end } = span;
    const continuesDraft = draft && active === index && draft.side === side && !replacedRow;
    if (continuesDraft) {
      // A second word extends the span to take in all between. A word inside the span starts afresh.
      const isOutside = start < draft.start || end > draft.end;
      if (isWord && draft.start < draft.end && isOutside) {
        start = Math.min(start, draft.start);
        end = Math.max(end, draft.end);
      }
      draft = { ...draft, start, end };
    } else {
      editor.reset(replacedRow?.error, side === "source" || start === end);
      draft = { side, start, end, replacedRow };
    }
    active = index;
    hint.hidden = true;
    lists[index].before(editor.element);
    setEditingError(true);
    draw();
    editor.focus();
  }

  // Turn the draft into a gap at its "start" or its "end".
  function collapseDraft(edge) {
    draft = { ...draft, start: draft[edge], end: draft[edge] };
    editor.suggestOmission();
    draw();
    editor.focus();
  }

  function saveDraft(details) {
    const { replacedRow, ...span } = draft;
    const error = { ...span, ...details };
    if (!replacedRow) {
      rows[active].push({ error, previous: null });
    } else if (Object.keys(error).some((key) => String(error[key]) !== String(replacedRow.error[key]))) {
      replacedRow.previous = replacedRow.error;
      replacedRow.error = error;
    }
    saveErrors(active);
    closeEditor();
  }

  function saveErrors(index) {
    annotations[index].errors = rows[index].map(({ error }) => error).filter(Boolean);
    onChange();
  }

  function closeEditor(refocus = true) {
    draft = null;
    editor.element.remove();
    setEditingError(false);
    draw();
    if (refocus) targets[active].element.focus();
  }

  function quoteSpan(span, index) {
    const isInSource = span.side === "source";
    const text = (isInSource ? source : targets[index]).slice(span);
    return [isInSource ? "In the source: " : "", text ? make("q", { dir: "auto" }, text) : "A gap"];
  }

  function updateRow(row, index, newState) {
    Object.assign(row, newState);
    saveErrors(index);
    // A mark that is being made on another span stays open.
    if (draft?.replacedRow === row) closeEditor(false);
    else draw();
    lists[index].children[rows[index].indexOf(row)].querySelector("button").focus({ preventScroll: true });
  }

  function listItem(row, index) {
    const { error, previous } = row;
    const action = (text, newState) =>
      make("button", { className: "quiet", onclick: () => updateRow(row, index, newState) }, text);
    const undo = previous ? action("Undo", { error: previous, previous: null }) : null;
    if (!error) {
      const struckOut = make("s", {}, previous.category.at(-1), " · ", quoteSpan(previous, index));
      return make("li", { className: "removed" }, undo, struckOut);
    }
    const change = () => openEditor(index, error.side, error, false, row);
    const summary = make("button", { className: "what", title: "Change", onclick: change },
      make("b", { className: `error ${error.severity}` }, error.category.at(-1)),
      ` ${error.severity} · `,
      quoteSpan(error, index),
      error.note ? make("small", { dir: "auto" }, error.note) : null);
    return make("li", {}, summary, undo, action("Remove", { error: null, previous: error }));
  }

  function marksOf(side, index) {
    const marks = rows[index]
      .filter((row) => row.error?.side === side && row !== draft?.replacedRow)
      .map(({ error }) => ({ ...error, kind: `error ${error.severity}` }));
    if (draft?.side === side && index === active) marks.push({ ...draft, kind: "draft" });
    return marks;
  }

  function draw() {
    source.show(marksOf("source", active));
    targets.forEach((passage, index) => {
      cards[index].classList.toggle("active", index === active);
      const marks = marksOf("target", index);
      const state = JSON.stringify([marks, rows[index]]);
      if (state === drawnStates[index]) return; // Redrawing would end a drag that has just begun.
      drawnStates[index] = state;
      passage.show(marks);
      lists[index].replaceChildren(...rows[index].map((row) => listItem(row, index)));
    });
    if (draft) editor.describe(quoteSpan(draft, active), draft.side === "target" && draft.start < draft.end);
  }

  function handleKey(event) {
    if (draft) {
      if (event.key !== "Escape") return editor.handleKey(event);
      closeEditor();
      return true;
    }
    const focused = passages.find(({ element }) => element === document.activeElement);
    if (!focused) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "s") {
      askForSource(active);
    } else if (step) {
      // The source has the index -1, so from there either arrow leads to the first translation.
      targets[Math.max(0, Math.min(targets.indexOf(focused) + step, targets.length - 1))].element.focus();
    } else {
      return focused.handleKey(event);
    }
    return true;
  }

  function handleMouseUp() {
    const dragged = passages.find((passage) => passage.takeSelection());
    for (const passage of passages) passage.justDragged = passage === dragged;
  }

  draw();
  const elements = [sourceCard(work, item, make("div", {}, source.element, hint)), ...cards];
  return { elements, handleKey, handleMouseUp, focus: () => targets[0].element.focus() };
}
