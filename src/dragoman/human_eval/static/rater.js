import { annotatingScreen } from "./annotating.js";
import { byId, make, pause } from "./dom.js";
import { Outbox } from "./outbox.js";
import { scoringScreen } from "./scoring.js";

const MOVES = "Enter goes on, and Page Up and Page Down go back and forth.";
const SCORING = `Keys: a number answers, and ↑ and ↓ move. ${MOVES}`;
const GUIDES = {
  rating: ["Rate each translation of the source.", SCORING],
  ranking: ["Give each translation its place. Equally good ones may share a place.", SCORING],
  mqm: [
    "Mark each error: drag over it, or tap its first and then its last word. For something left out, tap the gap, or select its words in the source. Press Done even if there is no error.",
    `Keys: ← and → move by word, Shift extends, and Space marks. G marks the gap before a word, S goes to the source, and ↑ and ↓ to another translation. Type a category, Tab to the rest, and save with Enter. ${MOVES}`,
  ],
};

async function load() {
  for (;;) {
    const found = await fetch(`${location.pathname}/work`).then((reply) => reply.json()).catch(() => null);
    if (found?.items) return found;
    Object.assign(byId("trouble"), { hidden: false, textContent: found?.error ?? "No connection. Trying again…" });
    await pause(1500);
  }
}

const work = await load();
const { items } = work;
const placeOf = (path) => Number(path.split("/")[1]);
const isBackground = (path) => path.startsWith("background/");
const answerAt = (path) => (isBackground(path) ? work.background[placeOf(path)] : items[placeOf(path)].answer);
const outbox = new Outbox({ saved, disputed, changed: showSaving });
let place, screen;
let isBusy = false;

function saved(path, { revision }) {
  answerAt(path).revision = revision;
}

function disputed(path, theirs) {
  const answer = answerAt(path);
  const choice = (text, keepsOurs) => make("button", {
    onclick() {
      notice.remove();
      outbox.drop(path);
      Object.assign(answer, keepsOurs ? { revision: theirs.revision } : theirs);
      if (keepsOurs) outbox.put(path, answer);
      go(isBackground(path) ? items.length : placeOf(path));
    },
  }, text);
  const quoted = (text) => make("q", { dir: "auto" }, text);
  const subject = isBackground(path) ? quoted(work.questions[placeOf(path)].text) : `sentence ${placeOf(path) + 1}`;
  const notice = make("div", { className: "warning", role: "alert" },
    make("p", {}, "You have also answered ", subject, " in another window or on another device."),
    isBackground(path) && make("p", {}, "The other answer is ", theirs.text ? quoted(theirs.text) : "empty", "."),
    make("div", { className: "buttons" }, choice("Keep this answer", true), choice("Keep the other", false)));
  byId("conflicts").append(notice);
  notice.scrollIntoView({ block: "center" });
}

function showSaving(trouble) {
  const count = outbox.waiting.size;
  const kept = `${count === 1 ? "1 answer waits" : `${count} answers wait`} on this device, and will be sent as soon as possible. You can go on.`;
  byId("saving").textContent = count ? (trouble || byId("conflicts").hasChildNodes() ? "Not saved yet" : "Saving…") : "Saved";
  Object.assign(byId("trouble"), { hidden: !trouble, textContent: `${trouble} ${kept}` });
}

function showProgress() {
  const done = items.filter(({ answer }) => answer.done).length;
  Object.assign(byId("progress"), { max: items.length, value: done });
  byId("count").textContent = `${done} of ${items.length} done`;
  items.forEach(({ answer }, at) => {
    const [option, text] = [byId("jump").options[at], `Sentence ${at + 1}${answer.done ? " ✓" : ""}`];
    if (option.text !== text) option.text = text;
  });
  const answer = items[place]?.answer;
  const hasErrors = answer?.verdicts.some(({ errors }) => errors.length);
  byId("next").textContent = !answer || answer.done ? "Next" : work.task !== "mqm" ? "Skip" : hasErrors ? "Done" : "Done: no errors";
  byId("next").classList.toggle("primary", Boolean(answer?.done) || work.task === "mqm");
}

function changed() {
  outbox.put(`answers/${place}`, items[place].answer);
  showProgress();
}

function busy(is) {
  byId("moves").hidden = isBusy = is;
}

function closingScreen() {
  const open = items.filter(({ answer }) => !answer.done);
  const questions = work.questions.map(({ text, options }, number) => {
    const field = options.length
      ? make("select", {}, ["", ...options].map((option) => new Option(option, option)))
      : make("input", { maxLength: 1000, dir: "auto" });
    const answer = work.background[number];
    field.value = answer.text;
    field.oninput = () => {
      answer.text = field.value;
      outbox.put(`background/${number}`, answer);
    };
    return make("label", { className: "field", dir: "auto" }, text, field);
  });
  const heading = make("h2", { tabIndex: -1 }, open.length ? `Sentences not yet done: ${open.length}` : "Thank you: that was all");
  const resume = open.length > 0 && make("button", { className: "primary", onclick: () => go(items.indexOf(open[0])) }, "Go to the first");
  const asking = questions.length > 0 && make("p", {}, "These questions about you are optional.");
  return { parts: [make("section", {}, heading, resume, asking, questions)], press: () => false, focus: () => heading.focus() };
}

function go(to) {
  if (place !== undefined) byId("help").open = false;
  place = Math.max(0, Math.min(to, items.length));
  const build = work.task === "mqm" ? annotatingScreen : scoringScreen;
  screen = items[place] ? build(work, items[place], changed, busy) : closingScreen();
  byId("screen").replaceChildren(...screen.parts);
  byId("jump").value = place;
  byId("back").disabled = place === 0;
  byId("next").disabled = place === items.length;
  busy(false);
  showProgress();
  screen.focus();
  scrollTo(0, 0);
}

function next() {
  if (screen.objects?.()) return;
  if (work.task === "mqm" && items[place] && !items[place].answer.done) {
    items[place].answer.done = true;
    changed();
  }
  go(place + 1);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.matches("select")) return;
  const isFree = !isBusy && !event.repeat && items[place] && !event.target.matches("button, summary");
  const moves = { Enter: isFree && next, PageDown: !isBusy && (() => go(place + 1)), PageUp: !isBusy && (() => go(place - 1)) };
  if (screen.press(event)) {
    event.preventDefault();
  } else if (moves[event.key]) {
    event.preventDefault();
    moves[event.key]();
  }
});
addEventListener("mouseup", () => screen.release?.());
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--header", `${target.offsetHeight}px`))
  .observe(document.querySelector("header"));
byId("back").onclick = () => go(place - 1);
// Without this, a double click would call the next sentence flawless.
byId("next").onclick = (event) => (event.detail < 2 || work.task !== "mqm" || items[place].answer.done) && next();
byId("jump").onchange = () => go(Number(byId("jump").value));

// The page of format 1 left all background answers waiting as one.
const unsent = outbox.waiting.get("background");
if (unsent) {
  outbox.drop("background");
  work.questions.forEach(({ text }, number) => {
    if (Object.hasOwn(unsent, text)) outbox.put(`background/${number}`, { text: unsent[text], revision: 0 });
  });
}
for (const [path, { device, base, sequence, ...said }] of outbox.waiting) {
  Object.assign(answerAt(path), structuredClone(said));
}
document.title = byId("title").textContent = work.title;
byId("instructions").textContent = work.instructions;
[byId("how").textContent, byId("keys").textContent] = GUIDES[work.task];
Object.assign(byId("help"), { hidden: false, open: !items.some(({ answer }) => answer.done) });
byId("jump").append(...items.map((_, at) => new Option("", at)), new Option("The end", items.length));
const firstOpen = items.findIndex(({ answer }) => !answer.done);
go(firstOpen < 0 ? items.length : firstOpen);
outbox.start();
