// Requests to the server, the API key that they carry, and getting through again when either has changed.
import { byId, pause } from "./dom.js";
import { ServerError } from "./errors.js";

const RETRY_MILLISECONDS = 1000;
// A request that fails this often although the server answers others will not succeed later.
export const MAX_ATTEMPTS = 4;

// What is kept here outlives a reload and the Back button, but not the tab.
export const session = (() => {
  try {
    return sessionStorage;
  } catch {
    return {};
  }
})();

// `settings` and `models` are the server's, and `onModelsChanged` is called when it has other models.
export const server = { key: session.apiKey ?? "", settings: null, models: [], onModelsChanged: () => {} };
let connecting = null;
let onKeyGiven = () => {};

function useKey(key) {
  // No server has a key with other characters, and a header could not carry it.
  server.key = key.trim().replace(/[^ -~]/g, "?");
  onKeyGiven();
}

function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  // The key must not stay in the address bar or the history.
  history.replaceState(null, "", location.pathname);
  if (key !== null) useKey(key);
}

function showProblem(text, asksForKey = false) {
  if (byId("problem").textContent !== text) byId("problem").textContent = text;
  byId("connection").hidden = !text;
  byId("key-form").hidden = !asksForKey;
}

function askForKey(isFirstAsking) {
  let text = "That is not this server's key. Try again.";
  if (isFirstAsking) {
    text = server.key ? "The server has another key now. Enter the new one." : "This server needs its API key.";
  }
  showProblem(text, true);
  byId("key").select();
  return new Promise((resolve) => {
    onKeyGiven = resolve;
  });
}

// Get a path, or post a form or an object to it. `read` takes what is wanted from a good response.
async function send(path, { body, signal, read = (response) => response.json() } = {}) {
  const headers = { Authorization: `Bearer ${server.key}` };
  const options = { method: body ? "POST" : "GET", headers, body, signal };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(path, options);
    if (response.ok) return await read(response);
  } catch {
    signal?.throwIfAborted();
    throw new ServerError(0);
  }
  const answer = await response.json().catch(() => null);
  throw new ServerError(response.status, answer?.error);
}

async function loadModels() {
  let hasAsked = false;
  while (true) {
    try {
      server.settings = await send("frontend/settings");
      return await send("models");
    } catch (error) {
      if (error.isWrongKey) {
        await askForKey(!hasAsked);
        hasAsked = true;
      } else {
        showProblem(`${error.message} Trying again…`);
        await pause(RETRY_MILLISECONDS);
      }
    }
  }
}

// Resolve once the server answers and takes the key. All who wait for that share one attempt.
export function connect() {
  connecting ??= loadModels().then((models) => {
    connecting = null;
    session.apiKey = server.key;
    const wasAskingForKey = !byId("key-form").hidden;
    showProblem("");
    byId("key").value = "";
    if (JSON.stringify(models) !== JSON.stringify(server.models)) {
      server.models = models;
      server.onModelsChanged();
    }
    if (wasAskingForKey) byId("text").focus();
  });
  return connecting;
}

// Wait until it makes sense to try again after a passing error.
export async function recover(error) {
  if (error.isBusy) await pause(RETRY_MILLISECONDS);
  await connect();
}

// Send a request, and again after the server was away, was busy or had another key.
export async function request(path, options = {}) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send(path, options);
    } catch (error) {
      if (!error.isPassing || attempt === MAX_ATTEMPTS) throw error;
      await recover(error);
    }
  }
}

byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  useKey(byId("key").value);
};
// A restarted server prints an address that differs only in its key, and that does not reload the page.
addEventListener("hashchange", takeKeyFromAddress);
takeKeyFromAddress();
