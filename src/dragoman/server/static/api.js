// Requests to the server, and the API key that they carry.
import { byId } from "./dom.js";

const keyInAddress = new URLSearchParams(location.hash.slice(1)).get("key");
export const access = { key: keyInAddress ?? sessionStorage.apiKey ?? "" };
// The key must not stay in the address bar or the history.
history.replaceState(null, "", location.pathname);

// Show an error above the page, or hide it if the text is empty.
export function showError(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

// Get a path, or post a form or an object to it, and return the JSON of the answer.
export async function request(path, body) {
  const options = { method: body ? "POST" : "GET", headers: { Authorization: `Bearer ${access.key}` }, body };
  if (body && !(body instanceof FormData)) {
    options.headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Error("The server cannot be reached.");
  }
  const answer = await response.json().catch(() => ({ error: "The server has failed." }));
  if (!response.ok) {
    const error = new Error(answer.error);
    error.status = response.status;
    throw error;
  }
  return answer;
}
