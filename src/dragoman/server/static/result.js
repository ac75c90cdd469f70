// The pane that shows one model's translation.
import { request, server } from "./api.js";
import { diffWords } from "./diff.js";
import { make } from "./dom.js";
import { LiveStream } from "./live.js";

const ALTERNATIVES = 3;
const MAX_LENGTH_FOR_ALTERNATIVES = 500;
// Of a longer stretch that an alternative leaves as it is, only the ends are shown.
const MAX_UNCHANGED_LENGTH = 70;
const COPIED_MILLISECONDS = 2000;

export const direction = (language) => (language.rtl ? "rtl" : "ltr");

export const covers = ([start, end], piece) => start <= piece.start && piece.end <= end;

// Cut a text at both ends of each span. The server counts code points, and not UTF-16 units.
export function splitAtSpans(text, spans) {
  const codePoints = [...text];
  const cuts = [...new Set([0, codePoints.length, ...spans.flat()])].sort((left, right) => left - right);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    return { start, end, text: codePoints.slice(start, end).join("") };
  });
}

const doubtItem = (doubt) => make("li", {}, `Check: ${doubt}`);

// A flag that knows only its source words is shown on the words that came from them.
function isFlagged(piece, sources, flag) {
  if (flag.target.length > 0) return flag.target.some((span) => covers(span, piece));
  return flag.source.some(([start, end]) => sources.some((source) => source[0] < end && start < source[1]));
}

function shorten(text, isFirst, isLast) {
  if (text.length <= MAX_UNCHANGED_LENGTH) return text;
  const start = isFirst ? "" : (text.match(/^.{20,30}?\s|^.{20}/su)?.[0] ?? "");
  const end = isLast ? "" : (text.match(/\s.{20,30}$|.{20}$/su)?.[0] ?? "");
  return `${start.trimEnd()}…${end}`;
}

// Return the nodes that show how an alternative differs from the translation.
function differences(translation, alternative) {
  const parts = diffWords(translation, alternative);
  return parts.flatMap(({ kind, text }, index) => {
    if (kind === "same") return shorten(text, index === 0, index === parts.length - 1);
    // The spaces around a change stay unmarked, unless they are the change.
    const [, before, words, after] = text.trim() ? text.match(/^(\s*)(.*?)(\s*)$/s) : ["", "", text, ""];
    const isReplacement = kind === "added" && parts[index - 1]?.kind === "removed";
    const className = isReplacement ? "replacement" : "";
    return [before, make(kind === "added" ? "ins" : "del", { className }, words), after];
  });
}

async function copyToClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page on plain HTTP has only this older way.
    const supply = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    return isCopied;
  }
}

export class ResultPane {
  #closing = new AbortController();
  #stream = null;
  #text = ""; // This is the text in the text area, which the pane should come to show.
  #answeredText = null;
  #isRequesting = false;
  #isDue = false;
  #copiedTimer;

  // `highlightSource(spans)` marks the source words that a translated word came from.
  // With `wait`, the pane is live, and stays that many words behind.
  constructor(model, highlightSource, wait) {
    this.model = model;
    this.highlightSource = highlightSource;
    const language = { lang: model.target.code, dir: direction(model.target) };
    this.status = make("span", { className: "note" });
    this.copy = make("button", { className: "small", disabled: true, onclick: () => this.#copy() }, "Copy");
    this.translation = make("p", { className: "translation", ...language });
    this.doubts = make("ul", { className: "doubts warning", ariaLabel: "To check", hidden: true });
    this.others = make("ul", { className: "others", ariaLabel: "Alternatives", ...language });
    const label = make("h3", { className: "kicker" }, "Alternatives: pick one to use it");
    this.alternatives = make("div", { className: "alternatives", hidden: true }, label, this.others);
    this.error = make("p", { className: "warning", role: "alert", hidden: true });
    const heading = make("h2", { className: "kicker" }, model.name);
    this.element = make(
      "section",
      { className: "card" },
      make("div", { className: "card-head" }, heading, this.status, this.copy),
      make("div", { className: "answer" }, make("div", { ariaLive: "polite" }, this.translation, this.doubts), this.alternatives),
      this.error,
    );
    if (wait) this.#stream = new LiveStream(model, wait, this.#streamListener());
  }

  // Follow the text area. `moment` is "typing", "paused" or "complete".
  update(text, moment) {
    this.#text = text;
    if (text.length > server.settings.charLimit && [...text].length > server.settings.charLimit) {
      const limit = server.settings.charLimit.toLocaleString("en");
      this.#settle(`This text has over ${limit} characters. Shorten it, or translate it as a file.`);
    } else if (this.#stream) {
      this.#stream.update(text, moment);
    } else if (!text.trim()) {
      this.#settle();
    } else {
      this.#isDue = moment !== "typing";
      this.#setStale(text !== this.#answeredText);
      this.#translate();
    }
  }

  // Stop all work, since the pane is being taken away.
  close() {
    this.#closing.abort();
    this.#stream?.close();
  }

  // Only one request runs at a time. What is typed meanwhile waits, and only its last form is sent.
  async #translate() {
    while (!this.#isRequesting && this.#isDue && this.#text !== this.#answeredText) {
      const text = this.#text;
      const alternatives = text.length < MAX_LENGTH_FOR_ALTERNATIVES ? ALTERNATIVES : 0;
      const body = { q: text, model: this.model.name, alternatives, details: true };
      this.#isRequesting = true;
      const answer = await request("translate", { body, signal: this.#closing.signal }).catch((error) => ({ error }));
      this.#isRequesting = false;
      if (this.#closing.signal.aborted) return;
      if (text !== this.#text) continue;
      if (answer.error) {
        this.#fail(answer.error);
      } else {
        this.#answeredText = text;
        this.#show(answer.details);
      }
    }
  }

  // Empty the pane and leave it at rest, perhaps with a message.
  #settle(...message) {
    this.#isDue = false;
    this.#answeredText = null;
    this.#stream?.close();
    this.#show([]);
    this.error.replaceChildren(...message);
    this.error.hidden = message.length === 0;
  }

  #fail(error) {
    const onclick = () => this.update(this.#text, "complete");
    const mayPass = error.isPassing || error.status >= 500;
    const retry = mayPass ? [" ", make("button", { className: "small", onclick }, "Try again")] : [];
    this.#settle(error.message, ...retry);
  }

  #setStale(isStale) {
    this.element.classList.toggle("stale", isStale);
    this.element.ariaBusy = String(isStale);
    this.status.textContent = isStale && this.#text.trim() ? "Translating…" : "";
    this.copy.disabled = isStale || !this.translation.textContent.trim();
    for (const button of this.others.querySelectorAll("button")) button.disabled = isStale;
    this.error.hidden = true;
  }

  // Show the first of the translations, and the others as its alternatives.
  #show(translations) {
    const [shown = { text: "", links: [], flags: [] }, ...others] = translations;
    const spans = [...shown.links.map(([, target]) => target), ...shown.flags.flatMap((flag) => flag.target)];
    const pieces = document.createDocumentFragment();
    for (const piece of splitAtSpans(shown.text, spans)) pieces.append(this.#markedPiece(piece, shown));
    this.translation.replaceChildren(pieces);
    this.doubts.replaceChildren(...[...new Set(shown.flags.map((flag) => flag.message))].map(doubtItem));
    this.doubts.hidden = shown.flags.length === 0;
    const items = others.map((other, index) => {
      // The two change places, so a second click takes the choice back.
      const onclick = () => {
        this.#show([other, ...others.with(index, shown)]);
        this.others.querySelectorAll("button")[index].focus();
      };
      return make("li", {}, make("button", { ariaLabel: other.text, onclick }, differences(shown.text, other.text)));
    });
    this.others.replaceChildren(...items);
    this.alternatives.hidden = others.length === 0;
    this.#setStale(false);
  }

  #markedPiece(piece, { links, flags }) {
    const sources = links.filter(([, target]) => covers(target, piece)).map(([source]) => source);
    const doubts = flags.filter((flag) => isFlagged(piece, sources, flag));
    if (sources.length === 0 && doubts.length === 0) return piece.text;
    const element = make("span", {}, piece.text);
    if (doubts.length > 0) {
      element.classList.add("flagged");
      element.title = doubts.map((flag) => flag.message).join("\n");
    }
    if (sources.length > 0) {
      // The links of a stale translation point into a text that is gone.
      const enter = () => this.highlightSource(this.#text === this.#answeredText ? sources : []);
      const leave = () => this.highlightSource([]);
      element.classList.add("linked");
      Object.assign(element, { tabIndex: 0, onmouseenter: enter, onfocus: enter, onmouseleave: leave, onblur: leave });
    }
    return element;
  }

  async #copy() {
    const text = this.translation.textContent;
    const isCopied = await copyToClipboard(this.#stream ? text.replace(/ +$/gm, "").trimEnd() : text);
    const note = isCopied ? "Copied" : "The browser would not copy it";
    this.status.textContent = note;
    clearTimeout(this.#copiedTimer);
    this.#copiedTimer = setTimeout(() => {
      if (this.status.textContent === note) this.status.textContent = "";
    }, COPIED_MILLISECONDS);
  }

  #streamListener() {
    return {
      onStale: () => this.#setStale(true),
      onRestart: () => this.#show([]),
      onError: (error) => this.#fail(error),
      onWords: ({ written, doubts = [], endsLine }) => {
        this.translation.append(written.map((word) => `${word} `).join("") + (endsLine ? "\n" : ""));
        this.doubts.append(...doubts.map(doubtItem));
        this.doubts.hidden = this.doubts.children.length === 0;
        if (written.length > 0) this.copy.disabled = false;
      },
    };
  }
}
