// Showing a segment's text, in which each tag and variable is one piece.
import { make } from "./dom.js";

export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const LETTER = /[\p{L}\p{M}\p{N}]/u;
const MAX_LABEL_LENGTH = 28;
const NUMBERED_TAG = /^<(\/?)([a-z]+\d+)(\/?)>$/;

export const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
export const formatCount = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const textsOf = (pieces) => pieces.map((piece) => piece.text);
export const isMachineWork = (row) => row.state !== "edited" && row.state !== "confirmed";

// Cut a text into parts { text, start, isPiece }. `pieces` are its source's tags and variables, as { text, markup }.
export function splitPieces(text, pieces) {
  const longestFirst = [...new Set(textsOf(pieces))].sort((a, b) => b.length - a.length);
  const texts = pieces.length ? text.split(new RegExp(`(${longestFirst.map(escapePattern).join("|")})`)) : [text];
  let end = 0;
  const parts = texts.map((part, index) => {
    end += part.length;
    return { text: part, start: end - part.length, isPiece: index % 2 === 1 };
  });
  return parts.filter((part) => part.text);
}

export const findPieces = (text, pieces) => splitPieces(text, pieces).filter((part) => part.isPiece);

// Return the source's pieces that a translation lacks, in order.
export function missingPieces(text, pieces) {
  const present = textsOf(findPieces(text, pieces));
  return textsOf(pieces).filter((piece) => {
    const index = present.indexOf(piece);
    if (index >= 0) present.splice(index, 1);
    return index < 0;
  });
}

// The pieces of a text that does not come with a list of them, such as a match.
export const numberedTags = (text) => (text.match(/<\/?[a-z]+\d+\/?>/g) ?? []).map((tag) => ({ text: tag }));

export function closingOf(piece, pieces) {
  const name = /^[<[{]([\w-]+)/.exec(piece)?.[1];
  const texts = textsOf(pieces);
  return texts.slice(texts.indexOf(piece) + 1).find((other) => other.slice(1, -1) === `/${name}`);
}

// Tell whether a translation has each piece of its source, with every pair opened before it is closed.
export function hasAllPieces(text, pieces) {
  const present = textsOf(findPieces(text, pieces));
  const isInOrder = (piece) => !closingOf(piece, pieces) || present.indexOf(piece) < present.lastIndexOf(closingOf(piece, pieces));
  return present.length === pieces.length && !missingPieces(text, pieces).length && present.every(isInOrder);
}

function makePiece({ text, markup }) {
  const [, closes, name, isLone] = NUMBERED_TAG.exec(text) ?? [];
  const shape = !name || isLone ? "" : closes ? "closes" : "opens";
  // A variable's own name says what will stand there, which decides case and gender.
  const label = isLone && markup?.trim() && markup.length <= MAX_LABEL_LENGTH ? markup : name ? closes + name : text;
  const piece = make("span", { className: `piece ${shape}`, contentEditable: "false", title: markup || text }, label);
  piece.dataset.piece = text;
  return piece;
}

// Return the nodes for a text. Each mark is { start, end, className }.
export function renderText(text, pieces, marks = []) {
  return splitPieces(text, pieces).flatMap((part) => {
    if (part.isPiece) return [makePiece(pieces.find((piece) => piece.text === part.text))];
    const end = part.start + part.text.length;
    const inside = marks.flatMap((mark) => [mark.start, mark.end]).filter((cut) => part.start < cut && cut < end);
    const cuts = [...new Set([part.start, ...inside, end])].sort((a, b) => a - b);
    return cuts.slice(1).map((stop, index) => {
      const classes = marks.filter((mark) => mark.start <= cuts[index] && stop <= mark.end).map((mark) => mark.className);
      const words = text.slice(cuts[index], stop);
      return classes.length ? make("span", { className: classes.join(" ") }, words) : document.createTextNode(words);
    });
  });
}

// Read back what `renderText` made, or what a person has made of it since.
export function readText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  return node.dataset?.piece ?? [...node.childNodes].map(readText).join("");
}

export function markMatches(text, words, className, matchCase = false) {
  if (!words) return [];
  const matches = text.matchAll(new RegExp(escapePattern(words), matchCase ? "gu" : "giu"));
  return [...matches].map((match) => ({ start: match.index, end: match.index + match[0].length, className }));
}

export function markWord(text, word, className) {
  const isWhole = ({ start, end }) => !LETTER.test(text.charAt(start - 1) + text.charAt(end));
  return markMatches(text, word, className, true).filter((mark) => UNSPACED.test(word) || isWhole(mark));
}

// The server counts code points, and JavaScript counts UTF-16 units.
export function markDoubtful({ target, doubtful }) {
  const characters = [...target];
  const offset = (count) => characters.slice(0, count).join("").length;
  return doubtful.map(([start, end]) => ({ start: offset(start), end: offset(end), className: "doubtful" }));
}
