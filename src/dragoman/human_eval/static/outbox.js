// Changes wait here, and in the browser's storage, until the server has acknowledged them.
import { pause, randomId, storage } from "./dom.js";

const PATIENCE = 8000;
const BETWEEN_TRIES = 1500;

const request = (body) => ({ method: "PUT", body, signal: AbortSignal.timeout(PATIENCE) });

// Sends what any rater has left in this browser. What the server does not take waits for that rater's page.
export function sendLeftovers() {
  const paths = Object.keys(storage).filter((key) => key.startsWith(new URL("../rate/", location).pathname));
  return Promise.allSettled(paths.map(async (path) => {
    const body = storage[path];
    const reply = await fetch(path, request(body));
    const { revision } = await reply.json();
    if (reply.ok && revision && storage[path] === body) delete storage[path];
  }));
}

export class Outbox {
  #prefix = `${location.pathname}/`;
  #device = randomId();
  #sequence = 0;
  #sending = false;
  #disputed = new Set();
  waiting = new Map();

  // `listener` has saved(path, reply), disputed(path, theirs) and changed(trouble).
  constructor(listener) {
    this.listener = listener;
    for (const key of Object.keys(storage).filter((key) => key.startsWith(this.#prefix))) {
      this.waiting.set(key.slice(this.#prefix.length), JSON.parse(storage[key]));
    }
    addEventListener("beforeunload", (event) => this.waiting.size && event.preventDefault());
  }

  // A change on top of one that is still waiting takes its place, as if from the same page.
  put(path, { revision, ...said }) {
    const { device = this.#device, base = revision, sequence = 0 } = this.waiting.get(path) ?? {};
    this.#sequence = Math.max(this.#sequence, sequence) + 1;
    const body = structuredClone({ device, base, sequence: this.#sequence, ...said });
    this.waiting.set(path, body);
    this.#send();
    storage[this.#prefix + path] = JSON.stringify(body);
  }

  drop(path) {
    if (storage[this.#prefix + path] === JSON.stringify(this.waiting.get(path))) delete storage[this.#prefix + path];
    this.waiting.delete(path);
    this.#disputed.delete(path);
    this.#send();
  }

  start() {
    this.#send();
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    let trouble = "";
    for (let next; (next = [...this.waiting].find(([path]) => !this.#disputed.has(path))); ) {
      this.listener.changed(trouble);
      trouble = await this.#try(...next);
      if (trouble) {
        this.listener.changed(trouble);
        await pause(BETWEEN_TRIES);
      }
    }
    this.#sending = false;
    this.listener.changed("");
  }

  async #try(path, body) {
    let reply, answer;
    try {
      reply = await fetch(this.#prefix + path, request(JSON.stringify(body)));
      answer = await reply.json();
    } catch {
      return "No connection.";
    }
    if (reply.status === 409) {
      this.#disputed.add(path);
      this.listener.disputed(path, answer);
    } else if (reply.ok) {
      this.listener.saved(path, answer);
      if (this.waiting.get(path) === body) this.drop(path);
    } else {
      // To the back, so that it holds up no other.
      const latest = this.waiting.get(path);
      if (this.waiting.delete(path)) this.waiting.set(path, latest);
      return `Not saved: ${answer.error}.`;
    }
    return "";
  }
}
