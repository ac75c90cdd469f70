// The open link's page, which gives a volunteer a link of their own, or takes them back to it.
import { byId, make, randomId, storage } from "./dom.js";
import { sendLeftovers } from "./outbox.js";

const key = `volunteers ${location.pathname}`;
const leftovers = sendLeftovers();

// List those who have joined in this browser, the latest last.
function volunteers() {
  if (storage[key]) return JSON.parse(storage[key]);
  // The page of format 1 kept only one token.
  const token = storage[`joined ${location.pathname}`];
  return token ? [{ name: "", token }] : [];
}

function remember(volunteer) {
  const others = volunteers().filter(({ ticket }) => ticket !== volunteer.ticket);
  storage[key] = JSON.stringify([...others, volunteer]);
}

function showProblem(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: false });
}

async function enter(volunteer) {
  // The ticket is kept before it is sent, so that a reply that is lost makes no second volunteer.
  remember(volunteer);
  if (!volunteer.token) {
    const answer = await fetch(location.pathname, { method: "POST", body: JSON.stringify(volunteer) })
      .then((reply) => reply.json())
      .catch(() => ({ error: "The server cannot be reached. Try again in a moment." }));
    if (!answer.token) return showProblem(answer.error);
    volunteer.token = answer.token;
    remember(volunteer);
  }
  await leftovers;
  location.href = `../rate/${volunteer.token}`;
}

function enterAsNew() {
  const unanswered = volunteers().find(({ token }) => !token);
  return enter({ name: byId("name").value.trim(), ticket: unanswered?.ticket ?? randomId() });
}

function showVolunteers() {
  const joined = volunteers().filter(({ token }) => token);
  byId("again").hidden = byId("other").hidden = !joined.length;
  byId("people").replaceChildren(...joined.map(({ name, token }) =>
    make("li", {}, make("a", { href: `../rate/${token}` }, name ? `Go on as ${name}` : "Go on without a name"))));
}

byId("join").onsubmit = (event) => {
  event.preventDefault();
  const joined = volunteers().filter(({ token }) => token);
  if (!joined.length) return enterAsNew();
  const typed = byId("name").value.trim().toLowerCase();
  const returning = joined.findLast(({ name }) => !typed || name.toLowerCase() === typed);
  if (returning) return enter(returning);
  showProblem("Nobody has joined under this name on this device. Go on with a link above, or press “I am someone else”.");
  showVolunteers();
};
byId("other").onclick = (event) => {
  const isDoubleClick = event.detail >= 2;
  if (!isDoubleClick) enterAsNew();
};
// Back brings the page as it was, without running it again.
addEventListener("pageshow", showVolunteers);
showVolunteers();
