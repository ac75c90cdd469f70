// The elements in which both of the rater's screens show texts.
import { make } from "./dom.js";

export const letter = (index) => (index < 26 ? String.fromCharCode(65 + index) : String(index + 1));

export const paragraph = ({ code, direction }, text) =>
  make("p", { className: "text", lang: code, dir: direction, translate: false }, text);

export const card = (heading, ...content) =>
  make("section", { className: "card" }, make("h2", { className: "kicker" }, heading), ...content);

export function sourceCard(work, item, source = paragraph(work.languages.source, item.source)) {
  const element = card("Source", source);
  if (item.reference) {
    element.append(make("h2", { className: "kicker" }, "Reference"), paragraph(work.languages.target, item.reference));
  }
  element.classList.add("source");
  return element;
}
