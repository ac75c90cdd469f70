// The page that translates what is typed or dropped.
import { access, request, showError } from "./api.js";
import { byId, make } from "./dom.js";
import { ResultPane, covers, direction, splitAtSpans } from "./result.js";

// A longer list of a file's flags starts folded.
const MAX_UNFOLDED_FLAGS = 5;

const textArea = byId("text");
const settings = await request("frontend/settings");
let panes = [];
let typingTimer;

const pairName = ({ source, target }) => `${source.name} → ${target.name}`;

function askForKey() {
  byId("key-form").hidden = false;
  return new Promise((resolve) => {
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(byId("key").value.trim());
    };
  });
}

// Return the served models, after asking for the key until the server takes it.
async function loadModels() {
  while (true) {
    try {
      return await request("models");
    } catch (error) {
      const isFirstAsking = error.status === 403 && !access.key;
      showError(isFirstAsking ? "" : error.message);
    }
    access.key = await askForKey();
  }
}

// A text area cannot show highlights, so a copy of its text lies behind it.
function highlightSource(spans) {
  const nodes = splitAtSpans(textArea.value, spans).map((piece) => {
    const isHighlighted = spans.some((span) => covers(span, piece));
    return isHighlighted ? make("mark", {}, piece.text) : piece.text;
  });
  byId("highlights").replaceChildren(...nodes, "\n");
}

function refresh(delay = 0) {
  clearTimeout(typingTimer);
  highlightSource([]);
  if (byId("live").checked) {
    const wait = Number(byId("wait").value) || null;
    panes.forEach((pane) => pane.stream(textArea.value, wait));
  } else {
    typingTimer = setTimeout(() => panes.forEach((pane) => pane.translate(textArea.value)), delay);
  }
}

// Show a pane for each model that is ticked.
function showPanes() {
  panes.forEach((pane) => pane.stop());
  const ticked = [...byId("models").querySelectorAll("input:checked")];
  panes = ticked.map((checkbox) => new ResultPane(checkbox.model, highlightSource));
  byId("results").replaceChildren(...panes.map((pane) => pane.element));
  const isLive = byId("live").checked;
  byId("wait-label").hidden = !isLive;
  textArea.placeholder = isLive ? "Type or dictate. Enter ends a sentence." : "Type here, or drop a file";
  refresh();
}

// Offer the models of the pair that is selected.
function showPair() {
  const pairModels = models.filter((model) => pairName(model) === byId("pair").value);
  const [firstModel] = pairModels;
  const hasLocalModel = pairModels.some((model) => !model.remote);
  const labels = pairModels.map((model) => {
    // Beside a local model, typing goes to a paid service only once its box is ticked.
    const checked = hasLocalModel ? !model.remote : model === firstModel;
    const checkbox = make("input", { type: "checkbox", checked, model, onchange: showPanes });
    return make("label", {}, checkbox, ` ${model.name}`);
  });
  byId("models").replaceChildren(...labels);
  byId("models").hidden = pairModels.length < 2;
  byId("wait").value = (pairModels.find((model) => model.simultaneous) ?? firstModel).wait;
  for (const element of [textArea, byId("highlights")]) {
    element.lang = firstModel.source.code;
    element.dir = direction(firstModel.source);
  }
  showPanes();
}

// Return the elements that show a file's counts, notes and flags.
function describeSummary({ counts, flagged, untranslated, notes }) {
  const totals = Object.entries(counts).map(
    ([label, count]) => `${count.toLocaleString("en")} ${label.replace("_", " ")}`,
  );
  const elements = [make("div", { className: "note" }, `Segments: ${totals.join(", ")}.`)];
  elements.push(...notes.map((note) => make("p", { className: "warning" }, note)));
  const flags = [...flagged, ...untranslated].map(({ line, reason }) =>
    make("div", {}, line ? `Line ${line}: ${reason}` : reason),
  );
  if (flags.length > 0) {
    const heading = make("summary", {}, `To check: ${flags.length}`);
    elements.push(make("details", { className: "note", open: flags.length <= MAX_UNFOLDED_FLAGS }, heading, flags));
  }
  return elements;
}

// The server gives a file only once, so the link leads to a copy in the browser.
async function downloadLink(url, name) {
  const token = url.split("/").pop();
  const response = await fetch(`download_file/${token}`);
  const href = URL.createObjectURL(await response.blob());
  return make("a", { href, download: name }, `Download ${name}`);
}

async function upload(file) {
  const row = make("li", {}, `Translating ${file.name}…`);
  byId("downloads").prepend(row);
  row.scrollIntoView({ block: "nearest" });
  try {
    if (panes.length === 0) throw new Error("tick a model first");
    if (file.size > settings.fileLimit) throw new Error(`it is over ${settings.fileLimit / 1e6} MB`);
    const { model } = panes[0];
    const form = new FormData();
    form.append("model", model.name);
    form.append("file", file);
    const answer = await request("translate_file", form);
    const name = file.name.replace(/(\.\w+)$/, `.${model.target.code}$1`);
    row.replaceChildren(await downloadLink(answer.translatedFileUrl, name), ...describeSummary(answer));
  } catch (error) {
    row.replaceChildren(make("p", { className: "warning", role: "alert" }, `${file.name}: ${error.message}`));
  }
}

function addListeners() {
  byId("pair").onchange = showPair;
  byId("live").onchange = showPanes;
  byId("wait").onchange = showPanes;
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    [...target.files].forEach(upload);
    target.value = ""; // This lets the same file be chosen again.
  };
  textArea.oninput = () => refresh(settings.frontendTimeout);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (hasFiles(event)) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    [...event.dataTransfer.files].forEach(upload);
  });
}

const models = await loadModels();
sessionStorage.apiKey = access.key;
showError("");
byId("key-form").hidden = true;
byId("workspace").hidden = false;
for (const name of new Set(models.map(pairName))) {
  byId("pair").append(new Option(name));
}
byId("file").accept = settings.supportedFilesFormat.join();
addListeners();
showPair();
textArea.focus();
