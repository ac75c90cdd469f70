import { byId, randomId, storage } from "./dom.js";

const key = `joined ${location.pathname}`;
const ticket = randomId();

if (storage[key]) {
  byId("resume").href = `../rate/${storage[key]}`;
  byId("again").hidden = false;
}

byId("join").onsubmit = async (event) => {
  event.preventDefault();
  const body = JSON.stringify({ ticket, name: byId("name").value });
  const answer = await fetch(location.pathname, { method: "POST", body })
    .then((reply) => reply.json())
    .catch(() => ({ error: "The server cannot be reached. Try again in a moment." }));
  if (answer.token) {
    storage[key] = answer.token;
    location.href = `../rate/${answer.token}`;
  } else {
    Object.assign(byId("problem"), { textContent: answer.error, hidden: false });
  }
};
