import { byId } from "./dom.js";

export const access = { key: new URLSearchParams(location.hash.slice(1)).get("key") ?? sessionStorage.apiKey ?? "" };
history.replaceState(null, "", location.pathname);

export function complain(text) {
  Object.assign(byId("problem"), { textContent: text, hidden: !text });
}

export async function ask(path, body) {
  const isJson = body && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${access.key}`, ...(isJson && { "Content-Type": "application/json" }) };
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: isJson ? JSON.stringify(body) : body })
    .catch(() => Promise.reject(new Error("The server cannot be reached.")));
  const answer = await reply.json().catch(() => ({ error: "The server has failed." }));
  if (!reply.ok) throw Object.assign(new Error(answer.error), { status: reply.status });
  return answer;
}
