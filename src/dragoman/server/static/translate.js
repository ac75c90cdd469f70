import { access, ask, complain } from "./api.js";
import { byId, make } from "./dom.js";
import { Result } from "./result.js";

const FLAGS_IN_SIGHT = 5;
const text = byId("text");
const pairOf = ({ source, target }) => `${source.name} → ${target.name}`;
const settings = await ask("frontend/settings");
let results = [];
let timer;

async function unlocked() {
  for (;;) {
    try {
      return await ask("models");
    } catch (error) {
      complain(access.key || error.status !== 403 ? error.message : "");
    }
    byId("lock").hidden = false;
    await new Promise((resolve) => (byId("lock").onsubmit = (event) => resolve(event.preventDefault())));
    access.key = byId("key").value.trim();
  }
}

// A text area cannot show marks, so a copy of its text lies behind it.
function point(spans) {
  const points = [...text.value];
  const cuts = [...new Set([0, points.length, ...spans.flat()])].sort((one, other) => one - other);
  byId("echo").replaceChildren(...cuts.slice(1).map((end, at) => {
    const piece = points.slice(cuts[at], end).join("");
    return spans.some((span) => span[0] <= cuts[at] && end <= span[1]) ? make("mark", {}, piece) : piece;
  }), "\n");
}

function refresh(pause = 0) {
  clearTimeout(timer);
  point([]);
  if (byId("live").checked) results.forEach((result) => result.follow(text.value, Number(byId("wait").value) || null));
  else timer = setTimeout(() => results.forEach((result) => result.translate(text.value)), pause);
}

function showModels() {
  results.forEach((result) => result.stop());
  const boxes = [...byId("models").querySelectorAll("input")];
  results = boxes.filter((box) => box.checked).map((box) => new Result(box.model, point));
  byId("results").replaceChildren(...results.map((result) => result.element));
  byId("waiting").hidden = !byId("live").checked;
  text.placeholder = byId("live").checked ? "Type or dictate. Enter ends a sentence." : "Type here, or drop a file";
  refresh();
}

function showPair() {
  const own = models.filter((model) => pairOf(model) === byId("pair").value);
  // Typing goes to a paid service only once its box is ticked.
  const isTicked = (model) => !model.remote || (own.every(({ remote }) => remote) && model === own[0]);
  byId("models").replaceChildren(...own.map((model) =>
    make("label", {}, make("input", { type: "checkbox", checked: isTicked(model), model, onchange: showModels }), ` ${model.name}`)));
  byId("models").hidden = own.length < 2;
  byId("wait").value = (own.find((model) => model.simultaneous) ?? own[0]).wait;
  for (const element of [text, byId("echo")]) Object.assign(element, { lang: own[0].source.code, dir: own[0].source.rtl ? "rtl" : "ltr" });
  showModels();
}

async function upload(file) {
  const row = make("li", {}, `Translating ${file.name}…`);
  const form = new FormData();
  byId("downloads").prepend(row);
  row.scrollIntoView({ block: "nearest" });
  try {
    if (!results.length) throw new Error("tick a model first");
    if (file.size > settings.fileLimit) throw new Error(`it is over ${settings.fileLimit / 1e6} MB`);
    form.append("model", results[0].model.name);
    form.append("file", file);
    const name = file.name.replace(/(\.\w+)$/, `.${results[0].model.target.code}$1`);
    const { translatedFileUrl, counts, flagged, untranslated, notes } = await ask("translate_file", form);
    // The server gives it only once.
    const href = URL.createObjectURL(await (await fetch(`download_file/${translatedFileUrl.split("/").pop()}`)).blob());
    const doubts = [...flagged, ...untranslated].map(({ line, reason }) => make("div", {}, `${line ? `Line ${line}: ` : ""}${reason}`));
    const totals = Object.entries(counts).map(([what, count]) => `${count.toLocaleString("en")} ${what.replace("_", " ")}`);
    row.replaceChildren(make("a", { href, download: name }, `Download ${name}`),
      make("div", { className: "note" }, `Segments: ${totals.join(", ")}.`),
      ...notes.map((note) => make("p", { className: "warning" }, note)));
    if (doubts.length) row.append(make("details", { className: "note", open: doubts.length <= FLAGS_IN_SIGHT }, make("summary", {}, `To check: ${doubts.length}`), doubts));
  } catch (error) {
    row.replaceChildren(make("p", { className: "warning", role: "alert" }, `${file.name}: ${error.message}`));
  }
}

const models = await unlocked();
sessionStorage.apiKey = access.key;
complain("");
byId("lock").hidden = true;
byId("desk").hidden = false;
byId("pair").append(...[...new Set(models.map(pairOf))].map((pair) => new Option(pair)));
byId("formats").textContent = "Text, subtitles, PO, XLIFF, HTML, Markdown or DOCX";
byId("file").accept = settings.supportedFilesFormat.join();
byId("pair").onchange = showPair;
byId("live").onchange = byId("wait").onchange = showModels;
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => ([...target.files].forEach(upload), (target.value = ""));
text.oninput = () => refresh(settings.frontendTimeout);
for (const kind of ["dragover", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (kind === "drop") [...event.dataTransfer.files].forEach(upload);
  });
}
showPair();
text.focus();
