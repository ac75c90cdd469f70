// The rater's page: moving between sentences, showing progress, and resolving conflicts.
import { annotatingScreen } from "./annotating.js";
import { byId, make, pause } from "./dom.js";
import { Outbox } from "./outbox.js";
import { scoringScreen } from "./scoring.js";

const NAVIGATION_KEYS = "Enter goes on, and Page Up and Page Down go back and forth.";
const SCORING_KEYS = `Keys: a number answers, and ↑ and ↓ move. ${NAVIGATION_KEYS}`;
const GUIDES = {
  rating: ["Rate each translation of the source.", SCORING_KEYS],
  ranking: ["Give each translation its place. Equally good ones may share a place.", SCORING_KEYS],
  mqm: [
    "Mark each error: drag over it, or tap its first and then its last word. For something left out, tap the gap, or select its words in the source. Press Done even if there is no error.",
    `Keys: ← and → move by word, Shift extends, and Space marks. G marks the gap before a word, S goes to the source, and ↑ and ↓ to another translation. Type a category, Tab to the rest, and save with Enter. ${NAVIGATION_KEYS}`,
  ],
};

const RETRY_MILLISECONDS = 1500;

async function loadWork() {
  while (true) {
    const reply = await fetch(`${location.pathname}/work`).then((response) => response.json()).catch(() => null);
    if (reply?.items) return reply;
    byId("trouble").textContent = reply?.error ?? "No connection. Trying again…";
    byId("trouble").hidden = false;
    await pause(RETRY_MILLISECONDS);
  }
}

const work = await loadWork();
const { items } = work;
const isMqm = work.task === "mqm";
const outbox = new Outbox({ onSaved, onConflict, onStatus: showSaveStatus });
let position; // The index of the item on the screen. One past the last item is the closing screen.
let screen;
let isEditingError = false;

// An answer's path is "answers/N" or "background/N".
const indexOf = (path) => Number(path.split("/")[1]);
const isBackground = (path) => path.startsWith("background/");
const answerAt = (path) => (isBackground(path) ? work.background[indexOf(path)] : items[indexOf(path)].answer);

function onSaved(path, { revision }) {
  answerAt(path).revision = revision;
}

// Ask the rater whether this page's answer or the stored one should stay.
function onConflict(path, storedAnswer) {
  const answer = answerAt(path);

  function resolve(keepsLocal) {
    notice.remove();
    outbox.drop(path);
    if (keepsLocal) {
      answer.revision = storedAnswer.revision;
      outbox.put(path, answer);
    } else {
      Object.assign(answer, storedAnswer);
    }
    goTo(isBackground(path) ? items.length : indexOf(path));
  }

  const quote = (text) => make("q", { dir: "auto" }, text);
  let subject = `sentence ${indexOf(path) + 1}`;
  let otherAnswer = null;
  if (isBackground(path)) {
    subject = quote(work.questions[indexOf(path)].text);
    otherAnswer = make("p", {}, "The other answer is ", storedAnswer.text ? quote(storedAnswer.text) : "empty", ".");
  }
  const notice = make("div", { className: "warning", role: "alert" },
    make("p", {}, "You have also answered ", subject, " in another window or on another device."),
    otherAnswer,
    make("div", { className: "buttons" },
      make("button", { onclick: () => resolve(true) }, "Keep this answer"),
      make("button", { onclick: () => resolve(false) }, "Keep the other")));
  byId("conflicts").append(notice);
  notice.scrollIntoView({ block: "center" });
}

function showSaveStatus(problem) {
  const count = outbox.pending.size;
  const isStuck = problem || byId("conflicts").hasChildNodes();
  let status = "Saved";
  if (count) status = isStuck ? "Not saved yet" : "Saving…";
  byId("saving").textContent = status;
  const waiting = count === 1 ? "1 answer waits" : `${count} answers wait`;
  byId("trouble").textContent =
    `${problem} ${waiting} on this device, and will be sent as soon as possible. You can go on.`;
  byId("trouble").hidden = !problem;
}

function nextButtonText(answer) {
  if (!answer || answer.done) return "Next";
  if (!isMqm) return "Skip";
  return answer.verdicts.some(({ errors }) => errors.length) ? "Done" : "Done: no errors";
}

function showProgress() {
  const done = items.filter(({ answer }) => answer.done).length;
  Object.assign(byId("progress"), { max: items.length, value: done });
  byId("count").textContent = `${done} of ${items.length} done`;
  items.forEach(({ answer }, index) => {
    const option = byId("jump").options[index];
    const text = `Sentence ${index + 1}${answer.done ? " ✓" : ""}`;
    if (option.text !== text) option.text = text;
  });
  const answer = items[position]?.answer;
  byId("next").textContent = nextButtonText(answer);
  byId("next").classList.toggle("primary", Boolean(answer?.done) || isMqm);
}

function saveAnswer() {
  outbox.put(`answers/${position}`, items[position].answer);
  showProgress();
}

function setEditingError(isEditing) {
  isEditingError = isEditing;
  byId("moves").hidden = isEditing;
}

function backgroundField({ text, options }, index) {
  const field = options.length
    ? make("select", {}, ["", ...options].map((option) => new Option(option, option)))
    : make("input", { maxLength: 1000, dir: "auto" });
  const answer = work.background[index];
  field.value = answer.text;
  field.oninput = () => {
    answer.text = field.value;
    outbox.put(`background/${index}`, answer);
  };
  return make("label", { className: "field", dir: "auto" }, text, field);
}

function closingScreen() {
  const unfinished = items.filter(({ answer }) => !answer.done);
  const title = unfinished.length ? `Sentences not yet done: ${unfinished.length}` : "Thank you: that was all";
  const heading = make("h2", { tabIndex: -1 }, title);
  const section = make("section", {}, heading);
  if (unfinished.length) {
    const resume = () => goTo(items.indexOf(unfinished[0]));
    section.append(make("button", { className: "primary", onclick: resume }, "Go to the first"));
  }
  if (work.questions.length) {
    section.append(make("p", {}, "These questions about you are optional."), ...work.questions.map(backgroundField));
  }
  return { elements: [section], handleKey: () => false, focus: () => heading.focus() };
}

// A screen has `elements`, `focus()`, and `handleKey(event)`, which returns whether it used the key.
// It may also have `handleMouseUp()` and `focusInvalidAnswer()`.
function goTo(newPosition) {
  if (position !== undefined) byId("help").open = false;
  position = Math.max(0, Math.min(newPosition, items.length));
  const makeScreen = isMqm ? annotatingScreen : scoringScreen;
  screen = items[position] ? makeScreen(work, items[position], saveAnswer, setEditingError) : closingScreen();
  byId("screen").replaceChildren(...screen.elements);
  byId("jump").value = position;
  byId("back").disabled = position === 0;
  byId("next").disabled = position === items.length;
  setEditingError(false);
  showProgress();
  screen.focus();
  scrollTo(0, 0);
}

function finishAndGoOn() {
  if (screen.focusInvalidAnswer?.()) return;
  if (isMqm && items[position] && !items[position].answer.done) {
    items[position].answer.done = true;
    saveAnswer();
  }
  goTo(position + 1);
}

// Return what a key does to move between sentences, or null if it does nothing just now.
function navigationFor(event) {
  if (isEditingError) return null;
  if (event.key === "PageDown") return () => goTo(position + 1);
  if (event.key === "PageUp") return () => goTo(position - 1);
  const goesOn = event.key === "Enter" && !event.repeat && items[position] && !event.target.matches("button, summary");
  return goesOn ? finishAndGoOn : null;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.target.matches("select")) return;
  const navigate = navigationFor(event);
  if (screen.handleKey(event)) {
    event.preventDefault();
  } else if (navigate) {
    event.preventDefault();
    navigate();
  }
});
addEventListener("mouseup", () => screen.handleMouseUp?.());
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--header", `${target.offsetHeight}px`))
  .observe(document.querySelector("header"));
byId("back").onclick = () => goTo(position - 1);
byId("next").onclick = (event) => {
  // The second half of a double click would mark the next sentence as having no errors.
  if (event.detail >= 2 && isMqm && !items[position].answer.done) return;
  finishAndGoOn();
};
byId("jump").onchange = () => goTo(Number(byId("jump").value));

// Show the answers that an earlier visit left unsent, in place of the server's.
function restorePendingAnswers() {
  // The page of format 1 kept all background answers under one path.
  const oldBackground = outbox.pending.get("background");
  if (oldBackground) {
    outbox.drop("background");
    work.questions.forEach(({ text }, index) => {
      if (!Object.hasOwn(oldBackground, text)) return;
      outbox.put(`background/${index}`, { text: oldBackground[text], revision: 0 });
    });
  }
  for (const [path, { device, base, sequence, ...answer }] of outbox.pending) {
    Object.assign(answerAt(path), structuredClone(answer));
  }
}

restorePendingAnswers();
document.title = work.title;
byId("title").textContent = work.title;
byId("instructions").textContent = work.instructions;
const [taskGuide, keyGuide] = GUIDES[work.task];
byId("how").textContent = taskGuide;
byId("keys").textContent = keyGuide;
byId("help").hidden = false;
byId("help").open = !items.some(({ answer }) => answer.done);
byId("jump").append(...items.map((_, index) => new Option("", index)), new Option("The end", items.length));
const firstUnfinished = items.findIndex(({ answer }) => !answer.done);
goTo(firstUnfinished < 0 ? items.length : firstUnfinished);
outbox.start();
