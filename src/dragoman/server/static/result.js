// One model's pane.
import { access, ask } from "./api.js";
import { make } from "./dom.js";

export class Result {
  #asked = null;
  #wanted = null;
  #socket = null;
  #heard = "";

  // `point(spans)` marks the source words that a translated word came from.
  constructor(model, point) {
    this.model = model;
    this.point = point;
    this.text = make("p", { className: "translation", lang: model.target.code, dir: model.target.rtl ? "rtl" : "ltr" });
    this.others = make("ul", { className: "others", lang: model.target.code, dir: this.text.dir });
    this.problem = make("p", { className: "warning", hidden: true });
    this.doubts = make("ul", { className: "doubts warning", ariaLabel: "To check", hidden: true });
    this.element = make("section", { className: "card", ariaLive: "polite" },
      make("h2", { className: "kicker" }, model.name), this.text, this.doubts, this.problem, this.others);
  }

  #fail(message) {
    Object.assign(this.problem, { textContent: message, hidden: !message });
  }

  // One request at a time: what is typed meanwhile waits, and only its last form is sent.
  async translate(q) {
    this.#wanted = q;
    while (this.#asked === null && this.#wanted !== null) {
      [this.#asked, this.#wanted] = [this.#wanted, null];
      const body = { q: this.#asked, model: this.model.name, alternatives: this.#asked.length < 500 ? 3 : 0, links: true };
      const found = body.q.trim() ? await ask("translate", body).catch(({ message }) => ({ error: message })) : {};
      this.#asked = null;
      if (this.#wanted === null && !this.#socket) this.#show(found);
    }
  }

  #show({ translatedText = "", alternatives = [], links = [], doubts = [], error = "" }) {
    const points = [...translatedText];
    const cuts = [...new Set([0, points.length, ...links.flatMap(([, target]) => target)])].sort((one, other) => one - other);
    this.text.replaceChildren(...cuts.slice(1).map((end, at) => {
      const sources = links.filter(([, target]) => target[0] <= cuts[at] && end <= target[1]).map(([source]) => source);
      const text = points.slice(cuts[at], end).join("");
      const [enter, leave] = [() => this.point(sources), () => this.point([])];
      return sources.length ? make("span", { tabIndex: 0, onmouseenter: enter, onfocus: enter, onmouseleave: leave, onblur: leave }, text) : text;
    }));
    this.others.replaceChildren(...alternatives.map((text) => make("li", {}, text)));
    this.doubts.replaceChildren(...doubts.map((doubt) => make("li", {}, `Check: ${doubt}`)));
    this.doubts.hidden = !doubts.length;
    this.#fail(error);
  }

  // Whole words go out as they are typed. Changing one that has gone starts afresh.
  follow(typed, wait) {
    const whole = typed.replace(/\S+$/, "");
    if (!this.#socket || this.#socket.readyState > WebSocket.OPEN || !whole.startsWith(this.#heard)) this.#connect(wait);
    const socket = this.#socket;
    for (const [piece] of whole.slice(this.#heard.length).matchAll(/[^\s]*[^\S\n]*\n|\S+\s|\s/g)) {
      socket.ready.then(() => socket.send(JSON.stringify({ text: piece, last: piece.endsWith("\n") })));
    }
    this.#heard = whole;
  }

  #connect(wait) {
    this.stop();
    const socket = (this.#socket = new WebSocket(new URL("stream", location.href.replace(/^http/, "ws"))));
    socket.ready = new Promise((resolve) => (socket.onopen = resolve))
      .then(() => socket.send(JSON.stringify({ model: this.model.name, wait, api_key: access.key })));
    socket.onmessage = ({ data }) => {
      const { written = [], finished, doubts = [], error = "" } = JSON.parse(data);
      this.text.append(written.map((word) => `${word} `).join("") + (finished ? "\n" : ""));
      this.doubts.append(...doubts.map((doubt) => make("li", {}, `Check: ${doubt}`)));
      this.doubts.hidden = !this.doubts.children.length;
      this.#fail(error);
    };
    socket.onclose = () => this.problem.hidden && this.#fail("The connection has closed. Type on to start again.");
  }

  stop() {
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    [this.#socket, this.#heard] = [null, ""];
    this.#show({});
  }
}
