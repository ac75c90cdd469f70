// The screen for ratings and ranks.
import { make } from "./dom.js";
import { card, letter, paragraph, sourceCard } from "./texts.js";

const MOST_STEPS = 10;

export function scoringScreen(work, item, changed) {
  const ranks = { name: "rank", question: "Its place, where 1 is the best", low: 1, high: item.texts.length, labels: [] };
  const scales = work.task === "ranking" ? [ranks] : work.scales;
  const { answer } = item;
  const rows = [];
  const cards = item.texts.map((text, number) => {
    const { scores } = answer.verdicts[number];
    const own = scales.map((scale) => {
      const give = (value) => {
        if (value === scores[scale.name]) return;
        if (value === undefined) delete scores[scale.name];
        else scores[scale.name] = value;
        answer.done = answer.verdicts.every((verdict) => scales.every(({ name }) => name in verdict.scores));
        changed();
      };
      const control = scale === ranks || scale.high - scale.low < MOST_STEPS ? steps : slider;
      return make("fieldset", { tabIndex: -1 }, make("legend", { className: "note" }, scale.question),
        control(scale, scores[scale.name], give, `${number} ${scale.name}`));
    });
    rows.push(...own);
    return card(`Translation ${letter(number)}`, paragraph(work.languages.target, text), own);
  });
  const focus = (at) => {
    const row = rows[Math.max(0, Math.min(at, rows.length - 1))];
    (row.querySelector(".typed") ?? row).focus();
  };

  // Whether a typed answer is off the scale. The rater is then taken to it.
  function objects() {
    const refused = rows.findIndex((row) => row.querySelector("[aria-invalid=true]"));
    if (refused >= 0) focus(refused);
    return refused >= 0;
  }

  function press(event) {
    if (event.key === "Enter" && event.target.ariaInvalid === "true") return objects();
    const at = rows.findIndex((row) => row.contains(document.activeElement));
    const chosen = /^\d$/.test(event.key) && rows[Math.max(at, 0)].querySelector(`[type=radio][value="${+event.key || 10}"]`);
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key] ?? (event.key === "Enter" && event.target.matches(".typed") && at < rows.length - 1);
    if (chosen) chosen.click();
    if (chosen || move) focus(chosen ? Math.max(at, 0) + 1 : at + move);
    return Boolean(chosen || move);
  }

  return { parts: [sourceCard(work, item), ...cards], press, objects, focus: () => focus(0) };
}

function steps(scale, given, give, name) {
  const options = Array.from({ length: scale.high - scale.low + 1 }, (_, at) => {
    const value = scale.low + at;
    const input = make("input", { type: "radio", name, value, checked: value === given, onchange: () => give(value) });
    return make("label", {}, input, make("b", {}, String(value)), make("span", { dir: "auto" }, scale.labels[at] ?? ""));
  });
  const isWordy = scale.labels.some((label) => label.length > 10) || scale.labels.length > 5;
  return make("div", { className: isWordy ? "steps wordy" : "steps" }, options);
}

function slider(scale, given, give) {
  const { low, high, question } = scale;
  const middle = (low + high) / 2;
  const range = make("input", { type: "range", min: low, max: high, ariaLabel: question, value: given ?? middle, tabIndex: -1 });
  // A field of the type "number" drops the signs that it does not know, and so turns 7,5 into 75.
  const typed = make("input", { className: "typed", inputMode: "numeric", autocomplete: "off", ariaLabel: question, value: given ?? "" });
  const problem = make("p", { className: "warning", role: "alert", hidden: true });
  let current = given;
  let beforeTyping = given;

  function take(value, message = "") {
    current = value;
    range.value = value ?? middle;
    range.classList.toggle("unanswered", value === undefined);
    typed.ariaInvalid = String(Boolean(message));
    Object.assign(problem, { textContent: message, hidden: !message });
    give(value);
  }

  range.classList.toggle("unanswered", given === undefined);
  range.oninput = () => (typed.value = range.value);
  // A click on the very middle moves nothing, and is an answer all the same.
  range.onchange = range.onclick = () => {
    typed.value = range.value;
    beforeTyping = Number(range.value);
    take(beforeTyping);
  };
  typed.oninput = () => {
    const text = typed.value.normalize("NFKC").trim();
    if (/^\d+$/.test(text) && low <= Number(text) && Number(text) <= high) return take(Number(text));
    // On the way to 150, 1 and 15 were saved. They are taken back.
    const kept = beforeTyping === undefined ? "" : ` Your answer is still ${beforeTyping}.`;
    take(beforeTyping, text && `“${text}” is not saved. Type a whole number from ${low} to ${high}.${kept}`);
  };
  typed.onfocus = () => {
    beforeTyping = current;
    typed.select();
  };
  typed.onblur = () => {
    if (problem.hidden) typed.value = current ?? "";
  };
  const labels = make("div", { className: "labels note" }, scale.labels.map((label) => make("span", {}, label)));
  return make("div", { className: "slider" }, range, typed, labels, problem);
}
