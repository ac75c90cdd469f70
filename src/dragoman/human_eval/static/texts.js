import { make } from "./dom.js";

export const letter = (number) => (number < 26 ? String.fromCharCode(65 + number) : String(number + 1));

export const paragraph = ({ code, direction }, text) =>
  make("p", { className: "text", lang: code, dir: direction, translate: false }, text);

export const card = (heading, ...content) =>
  make("section", { className: "card" }, make("h2", { className: "kicker" }, heading), ...content);

export function sourceCard(work, item, source = paragraph(work.languages.source, item.source)) {
  const shown = card("Source", source);
  if (item.reference) {
    shown.append(make("h2", { className: "kicker" }, "Reference"), paragraph(work.languages.target, item.reference));
  }
  shown.classList.add("source");
  return shown;
}
