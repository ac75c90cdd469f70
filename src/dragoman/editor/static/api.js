// Requests to the editor's server, with the key that the page's address had.
const given = new URLSearchParams(location.hash.slice(1)).get("key");
if (given) {
  sessionStorage.setItem("key", given);
  history.replaceState(null, "", location.pathname);
}

export class NoConnection extends Error {}

export const api = {
  base: new URL("project", location).pathname,

  headers() {
    const key = sessionStorage.getItem("key");
    return key ? { authorization: `Bearer ${key}` } : {};
  },

  // With a body, the request is a POST.
  async send(path, body) {
    let reply;
    try {
      const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
      reply = await fetch(this.base + path, { ...options, headers: this.headers() });
    } catch {
      throw new NoConnection("No connection. Is `dragoman edit` still running?");
    }
    if (reply.ok) return reply;
    const { error = `the server answered ${reply.status}` } = await reply.json().catch(() => ({}));
    throw Object.assign(new Error(error), { status: reply.status });
  },

  async call(path, body) {
    return (await this.send(path, body)).json();
  },
};
