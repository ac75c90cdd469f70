// One model's WebSocket, which translates words as they are typed.
import { MAX_ATTEMPTS, recover, server } from "./api.js";
import { ServerError } from "./errors.js";

// This matches a word with the line end or space after it, or else one more space.
const STREAMED_WORD = /[^\s]*[^\S\n]*\n|\S+\s?|\s/g;
const ENDS_IN_SENTENCE_MARK = /[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}"']*$/u;

export class LiveStream {
  #socket = null;
  #latest = null; // These are the arguments of the latest update, with which a broken stream starts again.
  #sentText = "";
  #hasEndedEarly = false;
  #failures = 0;

  // `listener` has `onRestart()`, `onWords(answer)`, `onStale()` and `onError(error)`.
  constructor(model, wait, listener) {
    this.model = model;
    this.wait = wait;
    this.listener = listener;
  }

  // Send what is new in the text. Changing a word that has been sent starts a new stream.
  // `moment` is "typing", "paused" or "complete". A pasted text is complete, so none of it is held back.
  update(text, moment) {
    this.#latest = [text, moment];
    const isComplete = moment === "complete";
    const isLastWordWhole = isComplete || (moment === "paused" && ENDS_IN_SENTENCE_MARK.test(text));
    const ready = isLastWordWhole || text === this.#sentText ? text : text.slice(0, text.search(/\s\S*$/) + 1);
    if (!this.#socket || !this.#continuesWhatWasSent(ready)) this.#open();
    for (const [word] of ready.slice(this.#sentText.length).matchAll(STREAMED_WORD)) {
      this.#send({ text: word, last: word.endsWith("\n") });
    }
    if (isComplete && /\S/.test(ready.split("\n").at(-1))) {
      // A sentence mark ends the sentence anyway, so typing on after one needs no new stream.
      this.#hasEndedEarly = !ENDS_IN_SENTENCE_MARK.test(ready.trimEnd());
      this.#send({ last: true, isAdded: true });
    } else if (ready !== this.#sentText) {
      this.#hasEndedEarly = false;
    }
    this.#sentText = ready;
  }

  close() {
    this.#latest = null;
    this.#disconnect();
  }

  #continuesWhatWasSent(text) {
    if (!text.startsWith(this.#sentText)) return false;
    const added = text.slice(this.#sentText.length);
    const extendsLastWord = /\S$/.test(this.#sentText) && /^\S/.test(added);
    return !extendsLastWord && !(this.#hasEndedEarly && /^[^\n]*\S/.test(added));
  }

  // The answers come in the order of the messages, and only a typed line end may show as one.
  #send({ isAdded = false, ...message }) {
    const socket = this.#socket;
    socket.endsLine.push(message.last && !isAdded);
    socket.ready.then(() => socket.send(JSON.stringify(message)));
  }

  #disconnect() {
    if (this.#socket) {
      this.#socket.onmessage = null;
      this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = null;
    this.#sentText = "";
    this.#hasEndedEarly = false;
  }

  #open() {
    this.#disconnect();
    const socket = new WebSocket(new URL("stream", location.href.replace(/^http/, "ws")));
    const opened = new Promise((resolve) => {
      socket.onopen = resolve;
    });
    socket.ready = opened.then(() => {
      socket.send(JSON.stringify({ model: this.model.name, wait: this.wait, api_key: server.key }));
    });
    socket.endsLine = [];
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onclose = () => this.#fail(new ServerError(0));
    this.#socket = socket;
    this.listener.onStale();
  }

  #receive(answer) {
    if (answer.error === "nothing came for too long") {
      this.#disconnect(); // The next key opens a new stream.
    } else if (answer.error) {
      this.#fail(new ServerError(400, answer.error));
    } else {
      if (answer.model) this.listener.onRestart();
      else this.listener.onWords({ ...answer, endsLine: this.#socket.endsLine.shift() });
      if (this.#socket.endsLine.length === 0) this.#failures = 0;
    }
  }

  async #fail(error) {
    this.#disconnect();
    this.#failures += 1;
    if (!error.isPassing || this.#failures >= MAX_ATTEMPTS) {
      this.#failures = 0;
      if (error.status === 0) error.message = "Live cannot get through to the server. Untick it to translate.";
      this.listener.onError(error);
      return;
    }
    this.listener.onStale();
    await recover(error);
    if (this.#latest && !this.#socket) this.update(...this.#latest);
  }
}
