// The files that are being translated, each with its status and then its download.
import { request, server } from "./api.js";
import { byId, make } from "./dom.js";
import { KINDS_OF_FILE, withoutJargon } from "./errors.js";

// A longer list of a file's flags starts folded.
const MAX_UNFOLDED_FLAGS = 5;

// Return the elements that show a file's counts, notes and flags.
function describeSummary({ counts, flagged, untranslated, notes }) {
  const totals = Object.entries(counts).map(
    ([label, count]) => `${count.toLocaleString("en")} ${label.replace("_", " ")}`,
  );
  const elements = [make("p", { className: "note" }, `Segments: ${totals.join(", ")}.`)];
  elements.push(...notes.map((note) => make("p", { className: "warning" }, withoutJargon(note))));
  const flags = [...flagged, ...untranslated];
  if (flags.length > 0) {
    const list = make("div");
    for (const { line, reason } of flags) list.append(make("div", {}, line ? `Line ${line}: ${reason}` : reason));
    const heading = make("summary", {}, `To check: ${flags.length.toLocaleString("en")}`);
    elements.push(make("details", { className: "note", open: flags.length <= MAX_UNFOLDED_FLAGS }, heading, list));
  }
  return elements;
}

// Say why a file cannot be sent, if that is known without sending it.
async function findProblem(file, model) {
  const { fileLimit, supportedFilesFormat } = server.settings;
  if (!model) return "Tick a model first.";
  if (!supportedFilesFormat.some((suffix) => file.name.toLowerCase().endsWith(suffix))) {
    return `This kind of file cannot be translated here. The page takes ${KINDS_OF_FILE}.`;
  }
  if (file.size > fileLimit) return `The file is over ${fileLimit / 1e6} MB. Split it into smaller ones.`;
  return file.slice(0, 1).arrayBuffer().then(() => "", () => "The file cannot be opened.");
}

async function translateFile(file, model, signal) {
  const problem = await findProblem(file, model);
  if (problem) throw new Error(problem);
  const body = new FormData();
  body.append("model", model.name);
  body.append("file", file);
  const answer = await request("translate_file", { body, signal });
  // The server gives a file only once, so the link leads to a copy in the browser.
  const token = answer.translatedFileUrl.split("/").pop();
  const translated = await request(`download_file/${token}`, { signal, read: (response) => response.blob() });
  const href = URL.createObjectURL(translated);
  signal.onabort = () => URL.revokeObjectURL(href);
  const name = file.name.replace(/(\.\w+)$/, `.${model.target.code}$1`);
  return [make("p", {}, make("a", { href, download: name }, `Download ${name}`)), ...describeSummary(answer)];
}

// Translate a file, and show how that goes above the text. Taking its row away stops the work.
export async function upload(file, model) {
  const removal = new AbortController();
  const status = make("div", {}, make("p", {}, `Translating ${file.name}…`), make("progress"));
  const button = make("button", { className: "small" }, "Cancel");
  const row = make("li", { className: "card" }, status, button);
  button.onclick = () => {
    removal.abort();
    row.remove();
  };
  byId("downloads").prepend(row);
  row.scrollIntoView({ block: "nearest" });
  try {
    status.replaceChildren(...(await translateFile(file, model, removal.signal)));
  } catch ({ message }) {
    row.classList.add("warning");
    const text = message.startsWith(file.name) ? message : `${file.name}: ${message}`;
    status.replaceChildren(make("p", { role: "alert" }, text));
  }
  button.textContent = "Dismiss";
  // The page must not jump while someone types.
  if (document.activeElement !== byId("text")) row.scrollIntoView({ block: "nearest" });
}
