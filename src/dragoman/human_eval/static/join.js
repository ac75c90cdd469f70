import { byId, make, randomId, storage } from "./dom.js";
import { sendLeftovers } from "./outbox.js";

const key = `volunteers ${location.pathname}`;
const leftovers = sendLeftovers();

// Those who have joined in this browser, the latest last. The page of format 1 kept only one token.
function volunteers() {
  const token = storage[`joined ${location.pathname}`];
  return storage[key] ? JSON.parse(storage[key]) : token ? [{ name: "", token }] : [];
}

function remember(volunteer) {
  const others = volunteers().filter(({ ticket }) => ticket !== volunteer.ticket);
  storage[key] = JSON.stringify([...others, volunteer]);
}

function complain(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: false });
}

async function enter(volunteer) {
  // The ticket is kept before it is sent, so that a reply that is lost makes no second volunteer.
  remember(volunteer);
  if (!volunteer.token) {
    const answer = await fetch(location.pathname, { method: "POST", body: JSON.stringify(volunteer) })
      .then((reply) => reply.json())
      .catch(() => ({ error: "The server cannot be reached. Try again in a moment." }));
    if (!answer.token) return complain(answer.error);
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

function show() {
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
  const same = joined.findLast(({ name }) => !typed || name.toLowerCase() === typed);
  if (same) return enter(same);
  complain("Nobody has joined under this name on this device. Go on with a link above, or press “I am someone else”.");
  show();
};
byId("other").onclick = (event) => event.detail < 2 && enterAsNew();
// Back brings the page as it was, without running it again.
addEventListener("pageshow", show);
show();
