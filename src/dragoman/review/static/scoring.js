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
        scores[scale.name] = value;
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
    (row.querySelector("[type=number]") ?? row).focus();
  };

  function press(event) {
    const at = rows.findIndex((row) => row.contains(document.activeElement));
    const chosen = /^\d$/.test(event.key) && rows[Math.max(at, 0)].querySelector(`[type=radio][value="${+event.key || 10}"]`);
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key] ?? (event.key === "Enter" && event.target.type === "number" && at < rows.length - 1);
    if (chosen) chosen.click();
    if (chosen || move) focus(chosen ? Math.max(at, 0) + 1 : at + move);
    return Boolean(chosen || move);
  }

  return { parts: [sourceCard(work, item), ...cards], press, focus: () => focus(0) };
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
  const limits = { min: scale.low, max: scale.high, ariaLabel: scale.question };
  const range = make("input", { type: "range", ...limits, value: given ?? (scale.low + scale.high) / 2, tabIndex: -1 });
  const typed = make("input", { type: "number", ...limits, value: given ?? "", required: true });
  // A click on the very middle moves nothing, and is an answer all the same.
  range.oninput = () => (typed.value = range.value);
  range.onchange = range.onclick = () => give(Number((typed.value = range.value)));
  typed.oninput = () => typed.checkValidity() && give(Number((range.value = typed.dataset.last = typed.value)));
  typed.onblur = () => typed.checkValidity() || (typed.value = typed.dataset.last ?? given ?? "");
  typed.onfocus = () => ((typed.dataset.last = typed.value), typed.select());
  const labels = make("div", { className: "labels note" }, scale.labels.map((label) => make("span", {}, label)));
  return make("div", { className: "slider" }, range, typed, labels);
}
