// Changes wait here, and in the browser's storage, until the server has acknowledged them.
import { pause, randomId, storage } from "./dom.js";

const TIMEOUT_MILLISECONDS = 8000;
const RETRY_MILLISECONDS = 1500;

const request = (body, headers) => ({ method: "PUT", body, headers, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });

// Send what any rater has left in this browser. What the server does not take waits for that rater's page.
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
  #prefix;
  #headers;
  #device = randomId();
  #sequence = 0;
  #isSending = false;
  #conflicts = new Set();
  #keys = new WeakMap(); // Each change is stored under its path and its page, so that no page replaces another's.
  #rivals = []; // Other pages left these for paths that already have a pending change.
  pending = new Map(); // The latest unsent change for each path.

  // `listener` has onSaved(path, reply, change), onConflict(path, storedAnswer) and onStatus(problem).
  // Changes go to paths below `prefix`, and `headers` gives the headers for each request.
  constructor(listener, prefix = `${location.pathname}/`, headers = () => ({})) {
    this.listener = listener;
    this.#prefix = prefix;
    this.#headers = headers;
    for (const key of Object.keys(storage).filter((key) => key.startsWith(this.#prefix))) {
      const [path] = key.slice(this.#prefix.length).split("#");
      const body = JSON.parse(storage[key]);
      this.#keys.set(body, key);
      if (this.pending.has(path)) this.#rivals.push([path, body]);
      else this.pending.set(path, body);
    }
    addEventListener("beforeunload", (event) => {
      if (this.pending.size) event.preventDefault();
    });
  }

  // A change on top of one that is still waiting takes its place, as if from the same page.
  put(path, { revision, ...answer }) {
    const { device = this.#device, base = revision, sequence = 0 } = this.pending.get(path) ?? {};
    this.#sequence = Math.max(this.#sequence, sequence) + 1;
    const body = structuredClone({ device, base, sequence: this.#sequence, ...answer });
    const key = this.#keys.get(this.pending.get(path)) ?? `${this.#prefix}${path}#${device}`;
    this.#keys.set(body, key);
    this.pending.set(path, body);
    this.#send();
    storage[key] = JSON.stringify(body);
  }

  drop(path) {
    const body = this.pending.get(path);
    const key = this.#keys.get(body);
    // The page that made it may still be open, and have stored a later change.
    if (key && storage[key] === JSON.stringify(body)) delete storage[key];
    this.pending.delete(path);
    this.#conflicts.delete(path);
    const rival = this.#rivals.findIndex(([other]) => other === path);
    if (rival >= 0) this.pending.set(...this.#rivals.splice(rival, 1)[0]);
    this.#send();
  }

  start() {
    this.#send();
  }

  async #send() {
    if (this.#isSending) return;
    this.#isSending = true;
    let problem = "";
    while (true) {
      const next = [...this.pending].find(([path]) => !this.#conflicts.has(path));
      if (!next) break;
      this.listener.onStatus(problem);
      problem = await this.#sendChange(...next);
      if (problem) {
        this.listener.onStatus(problem);
        await pause(RETRY_MILLISECONDS);
      }
    }
    this.#isSending = false;
    this.listener.onStatus("");
  }

  // Return a description of what went wrong, or "" if the server gave an answer that settles the change.
  async #sendChange(path, body) {
    let reply;
    let answer;
    try {
      reply = await fetch(this.#prefix + path, request(JSON.stringify(body), this.#headers()));
      answer = await reply.json();
    } catch {
      return "No connection.";
    }
    if (reply.status === 409) {
      this.#conflicts.add(path);
      this.listener.onConflict(path, answer);
    } else if (reply.ok) {
      this.listener.onSaved(path, answer, body);
      if (this.pending.get(path) === body) this.drop(path);
    } else {
      // The change goes to the back of the queue, so that it holds up no other.
      const latest = this.pending.get(path);
      if (this.pending.delete(path)) this.pending.set(path, latest);
      return `Not saved: ${answer.error}.`;
    }
    return "";
  }
}
