// The screen for MQM.
import { make } from "./dom.js";
import { Passage } from "./passage.js";
import { card, letter, sourceCard } from "./texts.js";

export function annotatingScreen(work, item, changed, busy) {
  const { verdicts } = item.answer;
  // A row of a list stays one object while its error is changed or removed. `earlier` is what Undo brings back.
  const rows = verdicts.map(({ errors }) => errors.map((error) => ({ error, earlier: null })));
  let active = 0;
  let draft = null;
  const editor = errorEditor(work, { add, cancel: () => close(), adjust });
  const source = new Passage(item.source, work.languages.source, (...chosen) => open(active, "source", ...chosen));
  const targets = item.texts.map((text, number) =>
    new Passage(text, work.languages.target, (...chosen) => open(number, "target", ...chosen)));
  const lists = targets.map(() => make("ul", { className: "errors" }));
  const cards = targets.map(({ element }, number) => {
    const omission = make("button", { className: "quiet", onclick: () => askForSource(number) }, "Something is missing");
    const shown = card(`Translation ${letter(number)}`, element, lists[number], omission);
    shown.addEventListener("focusin", () => !draft && active !== number && ((active = number), draw()));
    // The second half of a double click would press whichever button has moved under the pointer.
    shown.addEventListener("click", (event) => {
      if (event.detail < 2 || !event.target.closest("button")) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
    return shown;
  });
  const hint = make("p", { className: "warning", hidden: true });
  const passages = [source, ...targets];
  const passageOf = (side, number) => (side === "source" ? source : targets[number]);

  function askForSource(number) {
    close(false);
    active = number;
    Object.assign(hint, { hidden: false, textContent: `Select the words that translation ${letter(number)} leaves out.` });
    source.element.focus();
    draw();
  }

  function open(number, side, span, isWord, replaces = null) {
    const goesOn = draft && active === number && draft.side === side && !replaces;
    // A second word takes in all between; one inside the span starts afresh.
    if (goesOn && isWord && draft.start < draft.end && (span.start < draft.start || span.end > draft.end)) {
      span = { start: Math.min(span.start, draft.start), end: Math.max(span.end, draft.end) };
    }
    if (!goesOn) editor.reset(replaces?.error, side === "source" || span.start === span.end);
    draft = { side, start: span.start, end: span.end, replaces: goesOn ? draft.replaces : replaces };
    active = number;
    hint.hidden = true;
    lists[number].before(editor.element);
    busy(true);
    draw();
    editor.focus();
  }

  function adjust(edge) {
    draft.start = draft.end = draft[edge];
    editor.suggestOmission();
    draw();
    editor.focus();
  }

  function add(said) {
    const { replaces, ...span } = draft;
    const error = { ...span, ...said };
    if (!replaces) {
      rows[active].push({ error, earlier: null });
    } else if (Object.keys(error).some((key) => String(error[key]) !== String(replaces.error[key]))) {
      Object.assign(replaces, { error, earlier: replaces.error });
    }
    save(active);
    close();
  }

  function save(number) {
    verdicts[number].errors = rows[number].map(({ error }) => error).filter(Boolean);
    changed();
  }

  function close(refocus = true) {
    draft = null;
    editor.element.remove();
    busy(false);
    draw();
    if (refocus) targets[active].element.focus();
  }

  function quoted(error, number) {
    const text = passageOf(error.side, number).slice(error);
    return [error.side === "source" ? "In the source: " : "", text ? make("q", { dir: "auto" }, text) : "A gap"];
  }

  function listed(row, number) {
    const { error, earlier } = row;
    const action = (text, outcome) => make("button", {
      className: "quiet",
      onclick() {
        Object.assign(row, outcome);
        save(number);
        // A mark that is being made on another span stays open.
        if (draft?.replaces === row) close(false);
        else draw();
        lists[number].children[rows[number].indexOf(row)].querySelector("button").focus({ preventScroll: true });
      },
    }, text);
    const undo = earlier && action("Undo", { error: earlier, earlier: null });
    if (!error) {
      return make("li", { className: "removed" }, undo, make("s", {}, earlier.category.at(-1), " · ", quoted(earlier, number)));
    }
    const what = make("button", { className: "what", title: "Change", onclick: () => open(number, error.side, error, false, row) },
      make("b", { className: `error ${error.severity}` }, error.category.at(-1)), ` ${error.severity} · `, quoted(error, number),
      error.note && make("small", { dir: "auto" }, error.note));
    return make("li", {}, what, undo, action("Remove", { error: null, earlier: error }));
  }

  function draw() {
    const marks = (side, number) => [
      ...rows[number].filter((row) => row.error?.side === side && row !== draft?.replaces)
        .map(({ error }) => ({ ...error, kind: `error ${error.severity}` })),
      ...(draft?.side === side && number === active ? [{ ...draft, kind: "draft" }] : []),
    ];
    source.show(marks("source", active));
    targets.forEach((passage, number) => {
      const shown = JSON.stringify([marks("target", number), rows[number]]);
      cards[number].classList.toggle("active", number === active);
      if (shown === passage.shown) return; // Redrawing would end a drag that has just begun.
      passage.shown = shown;
      passage.show(marks("target", number));
      lists[number].replaceChildren(...rows[number].map((row) => listed(row, number)));
    });
    if (draft) editor.describe(quoted(draft, active), draft.side === "target" && draft.start < draft.end);
  }

  function press(event) {
    const at = passages.findIndex(({ element }) => element === document.activeElement);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (draft) return event.key === "Escape" ? (close(), true) : editor.press(event);
    if (at >= 0 && event.key === "s") return askForSource(active), true;
    if (at >= 0 && step) return targets[Math.max(0, Math.min(at - 1 + step, targets.length - 1))].element.focus(), true;
    return at >= 0 && passages[at].press(event);
  }

  function release() {
    const dragged = passages.find((passage) => passage.takeSelection());
    passages.forEach((passage) => (passage.justDragged = passage === dragged));
  }

  draw();
  const parts = [sourceCard(work, item, make("div", {}, source.element, hint)), ...cards];
  return { parts, press, release, focus: () => targets[0].element.focus() };
}

function errorEditor(work, { add, cancel, adjust }) {
  const option = (name, value, text, title = "") =>
    make("label", { title }, make("input", { type: "radio", name, value, required: true }), make("span", { dir: "auto" }, text));
  const categories = work.categories.map((path, number) => {
    const label = option("category", number, path.at(-1), path.join(" › "));
    label.style.paddingInlineStart = `${0.5 + 1.1 * Math.min(path.length - 1, 8)}rem`;
    return label;
  });
  const filter = make("input", { type: "search", placeholder: "Type to find a category", ariaLabel: "Find a category" });
  const note = make("input", { placeholder: "A note, if you wish", ariaLabel: "Note", maxLength: 1000, dir: "auto" });
  const about = make("p");
  const button = (text, onclick) => make("button", { type: "button", onclick }, text);
  const gaps = make("span", { className: "buttons" }, button("Gap before", () => adjust("start")), button("Gap after", () => adjust("end")));
  const list = make("div", { className: "categories", role: "radiogroup", ariaLabel: "Category" }, categories);
  const element = make("form", { className: "editor" },
    make("div", { className: "top" }, about, gaps), filter, list,
    make("div", { className: "steps", role: "radiogroup", ariaLabel: "Severity" }, work.severities.map((name) => option("severity", name, name))),
    note, make("div", { className: "buttons" }, make("button", { className: "primary" }, "Save the error"), button("Cancel", cancel)));
  const pick = (label) => {
    if (!label) return;
    label.firstChild.checked = true;
    list.scrollTop = label.offsetTop - list.clientHeight / 2;
  };
  const suggestOmission = () => (wanted = categories.find((label) => /^omi(ssion|tted)$/i.test(label.textContent)));
  let wanted = null;

  filter.oninput = () => {
    const typed = filter.value.trim().toLowerCase();
    for (const label of categories) {
      label.hidden = !label.title.toLowerCase().includes(typed);
      label.firstChild.checked &&= !label.hidden;
      label.firstChild.disabled = label.hidden;
      label.lastChild.textContent = typed ? label.title : work.categories[label.firstChild.value].at(-1);
    }
    const shown = categories.filter((label) => !label.hidden);
    const named = (label) => work.categories[label.firstChild.value].at(-1).toLowerCase();
    if (typed) pick(shown.find((label) => named(label).startsWith(typed)) ?? shown[0]);
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    const said = new FormData(element);
    if (said.has("category")) add({ category: work.categories[said.get("category")], severity: said.get("severity"), note: note.value });
  };

  return {
    element,
    suggestOmission,
    reset(error, isOmission) {
      element.reset();
      filter.oninput();
      element.elements.severity.value = error?.severity ?? work.severities[0];
      note.value = error?.note ?? "";
      wanted = error && categories.find((label) => label.title === error.category.join(" › "));
      if (isOmission && !error) suggestOmission();
    },
    describe(parts, hasEdges) {
      about.replaceChildren(...parts);
      gaps.hidden = !hasEdges;
    },
    focus() {
      pick(wanted);
      wanted = null;
      // On a phone the keyboard would cover the list.
      if (matchMedia("(hover: hover)").matches) filter.focus({ preventScroll: true });
      element.scrollIntoView({ block: "nearest" });
    },
    press(event) {
      const step = event.target === filter && { ArrowDown: 1, ArrowUp: -1 }[event.key];
      const shown = categories.filter((label) => !label.hidden);
      if (step) pick(shown[shown.findIndex((label) => label.firstChild.checked) + step]);
      return Boolean(step);
    },
  };
}
