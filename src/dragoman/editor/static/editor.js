// The editor's page: moving between segments, confirming them, and the keys for all of it.
import { Aids } from "./aids.js";
import { api, NoConnection } from "./api.js";
import { Changes } from "./changes.js";
import { byId, focusOn, make, pause, storage } from "./dom.js";
import { offsetAtPoint } from "./field.js";
import { RowList } from "./list.js";
import { ActiveSegment } from "./segment.js";
import { formatCount, isMachineWork, markWord, readText } from "./text.js";
import { clearFilter, readFilter, setUpDelivery, showAlert, showStatus, toast, wantedNumber } from "./toolbar.js";

const POLL_MILLISECONDS = 1000;
const ROWS_REFRESHED = 3;

const project = await openProject();
const onError = (error) => toast(error.message);
const changes = new Changes({ onRow, onSaved, onResolved: (row) => goTo(row).catch(onError) });
const list = new RowList(project, { adopt: (row) => changes.adopt(row), onClick, onError });
const segment = new ActiveSegment(project, list, changes, (overrules) => confirm(overrules).catch(onError));
const field = segment.field;
const aids = new Aids(project, {
  replace: (text) => segment.row && field.replace(text),
  insert: (text) => segment.row && field.insert(text),
  onTerms,
  onTermsChanged: () => afterTermsChanged().catch(onError),
  onError,
});
const openDelivery = setUpDelivery(project, changes, () => refresh().catch(onError));
let sourceSelection = "";
let version = project.status.version;
let isConfirming = false;

async function openProject() {
  while (true) {
    try {
      const opened = await api.call("");
      api.base += `/${opened.id}`;
      showAlert("opening", "");
      return opened;
    } catch (error) {
      if (error.status === 403) await askForKey();
      else showAlert("opening", error.message);
      await pause(error.status === 403 ? 0 : POLL_MILLISECONDS);
    }
  }
}

function askForKey() {
  return new Promise((resolve) => {
    const input = make("input", { type: "password", ariaLabel: "Key" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("key", input.value.trim().replace(/[^ -~]/g, "?"));
      showAlert("key", "");
      resolve();
    };
    const request = "This server needs the key that `dragoman edit` printed, or was given.";
    showAlert("key", make("form", { className: "buttons", onsubmit }, request, input, make("button", {}, "Use it")));
    input.focus();
  });
}

function activate(row, { takesFocus = true, isCentred = true } = {}) {
  segment.open(row);
  sourceSelection = "";
  list.reveal(row, isCentred);
  if (takesFocus) field.focus();
  refresh().catch(() => {}).then(showAids);
}

// Without a connection, the header says so, and the aids stay out of reach.
const showAids = () => segment.row && aids.show(segment.row, list.isFiltered).catch(() => {});

// Go to a row, even if the list does not have it.
async function goTo(row) {
  if (!list.elementOf(row)) {
    clearFilter();
    await applyFilter(true, row.number);
  } else if (row !== segment.row) {
    activate(row);
  } else {
    field.focus();
  }
}

async function applyFilter(takesFocus, number = wantedNumber() || segment.row?.number || 1) {
  const hadFocus = field.hasFocus;
  changes.flush();
  if (!(await list.load(number, readFilter()))) return;
  byId("shown").textContent = list.isFiltered ? formatCount(list.total, "segment") : "";
  byId("clear-filters").hidden = !list.isFiltered;
  const row = list.rows.find((other) => other.number >= number) ?? list.rows.at(-1);
  if (row) activate(row, { takesFocus: takesFocus || hadFocus });
  else segment.close();
}

// Fetch the rows in view. The drafts that are needed next are brought up to date first.
async function refresh() {
  const start = list.rows.indexOf(segment.row);
  const next = start < 0 ? [] : list.rows.slice(start, start + ROWS_REFRESHED);
  const visible = list.visibleRows.slice(0, 100);
  const blank = visible.filter((row) => row.state === "untranslated").slice(0, 20);
  const ids = (rows) => [...new Set(rows.map((row) => row.id))];
  // An empty segment should not wait for all those around it.
  const urgent = segment.row?.state === "untranslated" ? next : [...next, ...blank];
  const { rows, status } = await api.call("/view", { ids: ids([...next, ...visible]), refresh: ids(urgent) });
  for (const row of rows) changes.adopt(row);
  showStatus(status);
  if (status.version === version || field.isComposing) return;
  // The server was started again, or has read a new version, so the rows themselves may be others.
  version = status.version;
  changes.distrust();
  const { row } = segment;
  const [caret] = field.selection;
  await applyFilter(false, rows.find(({ id }) => id === row?.id)?.number ?? row?.number);
  if (row && row === segment.row) field.show(field.text, Math.min(caret, field.text.length));
}

async function poll() {
  while (true) {
    try {
      if (!document.hidden) await refresh();
      showAlert("server", "");
    } catch (error) {
      const isOffline = error instanceof NoConnection;
      if (error.status === 403) await askForKey();
      else if (!byId("alert-server")) showAlert("server", isOffline ? `${error.message} You can go on: this browser keeps your work until it is back.` : error.message);
    }
    await pause(list.visibleRows.some((row) => row.state === "untranslated") ? POLL_MILLISECONDS / 5 : POLL_MILLISECONDS);
  }
}

function onRow(row) {
  if (row === segment.row) segment.showRow();
  else list.render(row);
}

function onSaved(row, { refusal, status }, change) {
  showStatus(status);
  if (refusal) toast(`Segment ${row.number} is saved, but not confirmed: ${refusal}.`);
  else if (change.state === "confirmed" && row.flags.length) toast(`Segment ${row.number} is confirmed, but ${row.flags[0]}.`);
  if (change.state !== "edited" && changes.pendingCount <= 1) refresh().catch(() => {}).then(showAids);
}

function onTerms(row, terms) {
  // Drawing the source again would drop a selection in it.
  if (row !== segment.row || selectedIn(".active .source")) return;
  list.renderSource(row, terms.flatMap((term) => term.forms).flatMap((form) => markWord(row.source, form, "term")));
  segment.markMissingPieces();
}

async function afterTermsChanged() {
  if (segment.row) field.focus();
  await refresh();
  await showAids();
  if (field.text) await segment.check();
}

function onClick(row, event) {
  const piece = event.target.closest(".source .piece");
  if (row === segment.row) {
    if (piece) field.placePiece(piece.dataset.piece);
    else if (getSelection().isCollapsed && !event.target.closest("button")) field.focus();
    return;
  }
  if (!getSelection().isCollapsed && !field.hasFocus) return;
  const target = event.target.closest(".target");
  const caret = target && !isMachineWork(row) ? offsetAtPoint(target, event) : undefined;
  activate(row, { isCentred: false });
  if (caret !== undefined) field.show(field.text, caret);
}

// With `overrules`, the server confirms other placeholders than the source's if the file can take them.
async function confirm(overrules = false) {
  const row = segment.row;
  if (!row || isConfirming) return;
  const text = segment.text;
  const isReviewing = row.state === "confirmed";
  if (!segment.isSurelyWhole && !isReviewing && !(overrules && text)) {
    if (row.state === "untranslated" && !text) return;
    isConfirming = true;
    // Without a connection it goes on, since the server checks again when it saves.
    const error = await segment.check().catch(() => (text ? null : "it has no translation"));
    isConfirming = false;
    if (row !== segment.row || text !== segment.text) return;
    if (error) return toast(`Not confirmed: ${error}.${row.pieces.length ? " F8 puts in the next missing tag." : ""}`);
  }
  row.overrules = overrules;
  // Confirming again is how a person dismisses a flag about their earlier work.
  if (!isReviewing || row.flags.length) changes.commit([{ row, target: text, state: "confirmed" }]);
  await (isReviewing || list.isFiltered ? move(1) : goToNextUnconfirmed(row));
}

async function goToNextUnconfirmed(row) {
  const loaded = list.rows.find((other) => other.number > row.number && other.state !== "confirmed");
  if (loaded) return activate(loaded);
  for (const number of [row.number + 1, 1]) {
    const { rows } = await api.call("/window", { number, after: 20, filter: { state: "unconfirmed" } });
    const next = rows.map((other) => changes.adopt(other)).find((other) => other.state !== "confirmed");
    if (next) return row === segment.row && goTo(next);
  }
  toast("Every segment is confirmed. Ctrl+S delivers the translation.");
}

async function move(direction) {
  const row = segment.row;
  const next = await list.step(row, direction);
  if (next && row === segment.row) activate(next);
}

async function travel(rows) {
  if (rows.length === 1) await goTo(rows[0]);
  else if (rows.length) toast(`${formatCount(rows.length, "segment")} changed.`);
}

async function replace(onlyHere) {
  const filter = readFilter();
  if (!filter.text) return byId("search").focus();
  await changes.untilSaved();
  const answer = await api.call("/replacements", { filter, replacement: byId("replacement").value, row: onlyHere ? segment.row?.id ?? "" : null });
  const replaced = answer.changes.map(({ row, target }) => ({ row: changes.adopt(row), target, state: row.state === "confirmed" ? "confirmed" : "edited" }));
  if (replaced.length) changes.commit(replaced);
  toast(`Replaced in ${formatCount(replaced.length, "segment")}.`);
  const row = segment.row;
  if (!row) return;
  if (onlyHere) await move(1);
  if (row === segment.row) field.focus();
  else byId("replace-one").focus();
}

function selectedIn(selector) {
  const selection = getSelection();
  const isInside = !selection.isCollapsed && document.querySelector(selector)?.contains(selection.anchorNode);
  if (!isInside) return "";
  const contents = selection.getRangeAt(0).cloneContents();
  for (const piece of contents.querySelectorAll(".piece")) piece.remove();
  return readText(contents).trim();
}

function openReplace() {
  byId("replace").hidden = false;
  focusOn(byId("search").value ? "replacement" : "search");
}

const addTerm = () => aids.askForTerm(sourceSelection, selectedIn(".active .input") || field.selectedText.trim());

function switchPanel() {
  const conflict = byId("alerts").querySelector("button");
  if (!field.hasFocus) field.focus();
  else (conflict ?? document.querySelector("aside :is(button, input)")).focus();
}

// Each of these returns false if the key should do what it usually does.
const FIELD_KEYS = {
  Enter: confirm,
  "Ctrl+Enter": confirm,
  "Ctrl+Shift+Enter": () => confirm(true),
  // A Tab that comes before its completion must not carry the typing off into the side panel.
  Tab: () => (field.ghost ? field.takeWord() : !field.isDismissed),
  End: () => Boolean(field.ghost) && field.takeRest(),
  [project.target.direction === "rtl" ? "ArrowLeft" : "ArrowRight"]: () => Boolean(field.ghost) && field.takeRest(),
  Home: () => Boolean(field.ghost) && !field.text && field.takeRest(0),
  Escape: () => field.dismiss(),
  ArrowUp: () => (field.isOneLine || field.selection[1] === 0) && move(-1),
  ArrowDown: () => (field.isOneLine || field.isAtEnd) && move(1),
  ...Object.fromEntries([0, 1, 2].map((index) => [`F${index + 2}`, () => segment.takeChoice(index)])),
  F8: () => field.placePiece() || toast("No tag is missing."),
  "Ctrl+,": () => FIELD_KEYS.F8(),
  "Ctrl+i": () => field.replace(segment.row.source),
  ...Object.fromEntries([1, 2, 3].map((number) => [`Ctrl+${number}`, () => aids.matches[number - 1] && field.replace(aids.matches[number - 1].fitted)])),
};
const UNDO_KEYS = {
  "Ctrl+z": () => travel(changes.undo()),
  "Ctrl+y": () => travel(changes.redo()),
  "Ctrl+Shift+z": () => travel(changes.redo()),
};
const PAGE_KEYS = {
  "Alt+ArrowUp": () => segment.row && move(-1),
  "Alt+ArrowDown": () => segment.row && move(1),
  "Ctrl+k": () => aids.lookUp(selectedIn("#list")),
  "Ctrl+g": addTerm,
  "Ctrl+f": () => focusOn("search"),
  "Ctrl+h": openReplace,
  "Ctrl+s": openDelivery,
  F1: () => byId("keys").showModal(),
  F6: switchPanel,
  Escape: () => {
    byId("replace").hidden = true;
    if (segment.row) field.focus();
  },
};

function keyName(event) {
  const hasControl = event.ctrlKey || event.metaKey;
  // On a layout without Latin letters, or with digits under Shift, a shortcut goes by the key's place.
  const byPlace = hasControl && !/^[a-z,]$/i.test(event.key) && /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const key = byPlace || event.key;
  const modifiers = [hasControl && "Ctrl", event.altKey && "Alt", event.shiftKey && "Shift"].filter(Boolean);
  return [...modifiers, key.length === 1 ? key.toLowerCase() : key].join("+");
}

addEventListener("keydown", (event) => {
  // An input method uses Enter, Tab and the arrows to choose its words.
  if (!event.key || event.isComposing || event.keyCode === 229 || document.querySelector("dialog[open]")) return;
  const name = keyName(event);
  // A key that is held down must not confirm what nobody has read.
  if (event.repeat && name.endsWith("Enter")) return event.preventDefault();
  const isInOtherField = event.target.matches("input");
  const action = (field.hasFocus && FIELD_KEYS[name]) || (!isInOtherField && UNDO_KEYS[name]) || PAGE_KEYS[name];
  const outcome = action ? action() : false;
  if (outcome !== false) event.preventDefault();
  outcome?.catch?.(onError);
});

document.addEventListener("selectionchange", () => (sourceSelection = selectedIn(".active .source") || sourceSelection));
// A click on these must leave the cursor and the selection where they are.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest(".active .source .piece, #open-term, .hint button, .term-line button")) event.preventDefault();
});
field.element.addEventListener("beforeinput", (event) => {
  if (!event.inputType.startsWith("history")) return;
  event.preventDefault();
  travel(event.inputType === "historyUndo" ? changes.undo() : changes.redo()).catch(onError);
});

const onSubmit = (action) => (event) => {
  event.preventDefault();
  action().catch(onError);
};
byId("filters").oninput = () => applyFilter(false, wantedNumber() || (Object.keys(readFilter()).length ? 1 : undefined)).catch(onError);
byId("search").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) byId("filters").onsubmit(event);
  if (event.key !== "Tab" || event.shiftKey || byId("replace").hidden) return;
  event.preventDefault();
  focusOn("replacement");
};
byId("filters").onsubmit = onSubmit(() => applyFilter(true));
byId("clear-filters").onclick = onSubmit(() => {
  clearFilter();
  return applyFilter(true);
});
byId("replace").onsubmit = onSubmit(() => replace(false));
byId("replace-one").onclick = onSubmit(() => replace(true));
byId("undo").onclick = onSubmit(() => travel(changes.undo()));
byId("open-replace").onclick = openReplace;
byId("open-term").onclick = addTerm;
byId("open-delivery").onclick = openDelivery;
byId("open-keys").onclick = PAGE_KEYS.F1;
byId("prefill").checked = Boolean(storage.prefill);
byId("prefill").onchange = ({ target }) => {
  storage.prefill = target.checked ? "yes" : "";
  if (segment.row) segment.showRow();
};
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector("[data-closes]").onclick = () => dialog.close();
  dialog.onclose = () => segment.row && field.focus();
}

document.title = `${project.name} – Dragoman`;
byId("name").textContent = project.name;
byId("pair").textContent = project.source.name && project.target.name ? `${project.source.name} → ${project.target.name}` : "";
byId("file").append(...project.files.map((name) => new Option(name, name)));
byId("file").hidden = project.files.length < 2;
showAlert("files", project.errors.join("\n") && make("p", {}, ["These files are left out:", ...project.errors].join("\n")));
showStatus(project.status);
await applyFilter(true, project.first).catch(onError);
poll();
