// The pane that shows one model's translation.
import { access, request } from "./api.js";
import { make } from "./dom.js";

const ALTERNATIVES = 3;
const MAX_LENGTH_FOR_ALTERNATIVES = 500;
// This matches a word with the line end or space after it, or else one more space.
const STREAMED_WORD = /[^\s]*[^\S\n]*\n|\S+\s|\s/g;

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

export class ResultPane {
  #isRequesting = false;
  #pendingText = null;
  #socket = null;
  #streamedText = "";

  // `highlightSource(spans)` marks the source words that a translated word came from.
  constructor(model, highlightSource) {
    this.model = model;
    this.highlightSource = highlightSource;
    const language = { lang: model.target.code, dir: direction(model.target) };
    this.translation = make("p", { className: "translation", ...language });
    this.alternatives = make("ul", { className: "others", ...language });
    this.error = make("p", { className: "warning", hidden: true });
    this.doubts = make("ul", { className: "doubts warning", ariaLabel: "To check", hidden: true });
    const heading = make("h2", { className: "kicker" }, model.name);
    const children = [heading, this.translation, this.doubts, this.error, this.alternatives];
    this.element = make("section", { className: "card", ariaLive: "polite" }, children);
  }

  // Only one request runs at a time. What is typed meanwhile waits, and only its last form is sent.
  async translate(text) {
    this.#pendingText = text;
    while (!this.#isRequesting && this.#pendingText !== null) {
      const source = this.#pendingText;
      this.#pendingText = null;
      this.#isRequesting = true;
      const answer = source.trim() ? await this.#requestTranslation(source) : {};
      this.#isRequesting = false;
      if (this.#pendingText === null && !this.#socket) this.#show(answer);
    }
  }

  // Whole words are sent as they are typed. Changing one that has been sent starts a new stream.
  stream(text, wait) {
    const wholeWords = text.replace(/\S+$/, "");
    const isConnected = this.#socket && this.#socket.readyState <= WebSocket.OPEN;
    if (!isConnected || !wholeWords.startsWith(this.#streamedText)) this.#connect(wait);
    const socket = this.#socket;
    for (const [word] of wholeWords.slice(this.#streamedText.length).matchAll(STREAMED_WORD)) {
      socket.ready.then(() => socket.send(JSON.stringify({ text: word, last: word.endsWith("\n") })));
    }
    this.#streamedText = wholeWords;
  }

  // Close the stream, if there is one, and empty the pane.
  stop() {
    if (this.#socket) {
      this.#socket.onmessage = null;
      this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.#streamedText = "";
    this.#show({});
  }

  async #requestTranslation(source) {
    const alternatives = source.length < MAX_LENGTH_FOR_ALTERNATIVES ? ALTERNATIVES : 0;
    try {
      return await request("translate", { q: source, model: this.model.name, alternatives, links: true });
    } catch (error) {
      return { error: error.message };
    }
  }

  #show({ translatedText = "", alternatives = [], links = [], doubts = [], error = "" }) {
    const pieces = splitAtSpans(translatedText, links.map(([, target]) => target));
    this.translation.replaceChildren(...pieces.map((piece) => this.#linkedPiece(piece, links)));
    this.alternatives.replaceChildren(...alternatives.map((text) => make("li", {}, text)));
    this.doubts.replaceChildren(...doubts.map(doubtItem));
    this.doubts.hidden = doubts.length === 0;
    this.#showError(error);
  }

  #linkedPiece(piece, links) {
    const sources = links.filter(([, target]) => covers(target, piece)).map(([source]) => source);
    if (sources.length === 0) return piece.text;
    const enter = () => this.highlightSource(sources);
    const leave = () => this.highlightSource([]);
    const handlers = { onmouseenter: enter, onfocus: enter, onmouseleave: leave, onblur: leave };
    return make("span", { tabIndex: 0, ...handlers }, piece.text);
  }

  #showError(message) {
    this.error.textContent = message;
    this.error.hidden = !message;
  }

  #connect(wait) {
    this.stop();
    const socket = new WebSocket(new URL("stream", location.href.replace(/^http/, "ws")));
    const opened = new Promise((resolve) => {
      socket.onopen = resolve;
    });
    socket.ready = opened.then(() => {
      socket.send(JSON.stringify({ model: this.model.name, wait, api_key: access.key }));
    });
    socket.onmessage = (event) => this.#append(JSON.parse(event.data));
    socket.onclose = () => {
      if (this.error.hidden) this.#showError("The connection has closed. Type on to start again.");
    };
    this.#socket = socket;
  }

  #append({ written = [], finished, doubts = [], error = "" }) {
    const words = written.map((word) => `${word} `).join("");
    this.translation.append(finished ? `${words}\n` : words);
    this.doubts.append(...doubts.map(doubtItem));
    this.doubts.hidden = this.doubts.children.length === 0;
    this.#showError(error);
  }
}
