// The page that translates what is typed or dropped.
import { connect, server, session } from "./api.js";
import { byId, make } from "./dom.js";
import { upload } from "./files.js";
import { ResultPane, covers, direction, splitAtSpans } from "./result.js";

const textArea = byId("text");
let panes = [];
let typingTimer;

const pairName = ({ source, target }) => `${source.name} → ${target.name}`;

const tickedModels = () => [...byId("models").querySelectorAll("input:checked")].map((checkbox) => checkbox.model);

// The choices and the text are kept, so that a reload and the Back button bring them back.
function saveState() {
  const state = {
    pair: byId("pair").value,
    models: tickedModels().map((model) => model.name),
    isLive: byId("live").checked,
    wait: byId("wait").value,
    text: textArea.value.slice(0, 2 * server.settings.charLimit),
  };
  session.translatePage = JSON.stringify(state);
}

// A text area cannot show highlights, so a copy of its text lies behind it.
function highlightSource(spans) {
  const nodes = splitAtSpans(textArea.value, spans).map((piece) => {
    const isHighlighted = spans.some((span) => covers(span, piece));
    return isHighlighted ? make("mark", {}, piece.text) : piece.text;
  });
  byId("highlights").replaceChildren(...nodes, "\n");
}

function updatePanes(moment) {
  clearTimeout(typingTimer);
  highlightSource([]);
  panes.forEach((pane) => pane.update(textArea.value, moment));
  if (moment === "typing") typingTimer = setTimeout(() => updatePanes("paused"), server.settings.frontendTimeout);
  saveState();
}

// Make the number of words behind one that the server takes.
function settleWait() {
  const field = byId("wait");
  field.value = Math.min(Math.max(Math.round(field.valueAsNumber) || 1, field.min), field.max);
  return field.valueAsNumber;
}

// Show a pane for each model that is ticked.
function showPanes() {
  panes.forEach((pane) => pane.close());
  const isLive = byId("live").checked;
  const wait = isLive ? settleWait() : null;
  panes = tickedModels().map((model) => new ResultPane(model, highlightSource, wait));
  const hint = make("p", { className: "note" }, "Tick a model to see its translation.");
  byId("results").replaceChildren(...(panes.length > 0 ? panes.map((pane) => pane.element) : [hint]));
  byId("wait-label").hidden = !isLive;
  textArea.placeholder = isLive ? "Type or dictate. Enter ends a sentence." : "Type here, or drop a file";
  updatePanes("complete");
}

// Offer the models of the pair that is selected. `saved` has the choices that were made for it before.
function showPair(saved = {}) {
  const pairModels = server.models.filter((model) => pairName(model) === byId("pair").value);
  const [firstModel] = pairModels;
  // Beside a local model, typing goes to a paid service only once its box is ticked.
  const preferences = [
    pairModels.filter((model) => saved.models?.includes(model.name)),
    pairModels.filter((model) => !model.remote),
    [firstModel],
  ];
  const ticked = preferences.find((models) => models.length > 0);
  const labels = pairModels.map((model) => {
    const checkbox = make("input", { type: "checkbox", checked: ticked.includes(model), model, onchange: showPanes });
    return make("label", {}, checkbox, ` ${model.name}`);
  });
  byId("models").replaceChildren(...labels);
  byId("models").hidden = pairModels.length < 2;
  byId("wait").value = saved.wait ?? (pairModels.find((model) => model.simultaneous) ?? firstModel).wait;
  for (const element of [textArea, byId("highlights")]) {
    element.lang = firstModel.source.code;
    element.dir = direction(firstModel.source);
  }
  showPanes();
}

// Offer the server's pairs. This runs at the start, and when the server comes back with other models.
function showModels() {
  const saved = JSON.parse(session.translatePage ?? "{}");
  const names = [...new Set(server.models.map(pairName))];
  const hasSavedPair = names.includes(saved.pair);
  byId("pair").replaceChildren(...names.map((name) => new Option(name)));
  byId("pair").value = hasSavedPair ? saved.pair : names[0];
  byId("live").checked = saved.isLive ?? false;
  textArea.value ||= saved.text ?? "";
  byId("file").accept = server.settings.supportedFilesFormat.join();
  byId("workspace").hidden = false;
  byId("choose").hidden = false;
  showPair(hasSavedPair ? saved : {});
}

function addListeners() {
  const uploadAll = (files) => [...files].forEach((file) => upload(file, panes[0]?.model));
  byId("pair").onchange = () => showPair();
  byId("live").onchange = showPanes;
  byId("wait").onchange = showPanes;
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    uploadAll(target.files);
    target.value = ""; // This lets the same file be chosen again.
  };
  textArea.oninput = ({ inputType }) => {
    updatePanes(["insertFromPaste", "insertFromDrop"].includes(inputType) ? "complete" : "typing");
  };
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const showDropping = (isDropping) => document.body.classList.toggle("dropping", isDropping);
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showDropping(true);
  });
  addEventListener("dragleave", () => showDropping(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showDropping(false);
    textArea.blur();
    uploadAll(event.dataTransfer.files);
  });
}

server.onModelsChanged = showModels;
await connect();
addListeners();
textArea.focus();
