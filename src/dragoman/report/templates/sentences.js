// The chart of sentences and the sentence browser. Users' text reaches the page only as text nodes.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
$("data").remove();
const { systems, metrics, references } = data;
const allRows = data.lines.map((_, row) => row);
const PAGE = 10, BARS = innerWidth < 640 ? 20 : 50, OVERVIEW_BARS = 2 * BARS, LARGEST_DIFF = 1e6, SCORES_SHOWN = 2;
const count = (number) => number.toLocaleString("en");
const colour = (system) => `c${systems.indexOf(system) % 8}`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fills a list from [title, value] pairs, and gives the function that reads the chosen value.
function choices(id, pairs) {
  for (const [title] of pairs) $(id).append(new Option(title));
  $(id).parentNode.hidden = pairs.length < 2;
  return () => pairs[$(id).selectedIndex][1];
}

function sorted(rows, key) {
  const keys = allRows.map((row) => key(row) ?? Infinity);
  return [...rows].sort((a, b) => (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : a - b));
}

// Differences between two sentences

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])`;
const TOKEN = new RegExp(`${LETTER}+|\\S[\\p{M}\\u200d]*`, "gu");
const tokens = (text) => text.match(TOKEN) ?? [];

// For each of our tokens: "" in the longest common subsequence, else "moved" or "added".
function compare(ours, theirs) {
  const marks = ours.map(() => "added"), spare = new Map(), width = theirs.length + 1;
  for (const token of theirs) spare.set(token, (spare.get(token) ?? 0) + 1);
  const use = (at, mark) => { marks[at] = mark; spare.set(ours[at], spare.get(ours[at]) - 1); };
  const inOrder = ours.length * width <= LARGEST_DIFF;
  if (inOrder) {
    const common = new Uint16Array((ours.length + 1) * width);
    for (let i = ours.length - 1; i >= 0; i--)
      for (let j = theirs.length - 1, at = i * width + j; j >= 0; j--, at--)
        common[at] = ours[i] === theirs[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    for (let i = 0, j = 0; i < ours.length && j < theirs.length; )
      if (ours[i] === theirs[j]) use(i++, ""), j++;
      else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) i++;
      else j++;
  }
  ours.forEach((token, at) => marks[at] && spare.get(token) > 0 && use(at, inOrder ? "moved" : ""));
  return marks;
}

function marked(text, marks, language) {
  const box = element("div", { className: "text", dir: "auto", lang: language ?? "" });
  let end = 0, last = "";
  [...text.matchAll(TOKEN)].forEach(({ 0: token, index }, at) => {
    const mark = marks[at], gap = text.slice(end, index);
    if (mark && mark === last) box.lastChild.append(gap + token);
    else box.append(gap, mark ? element("mark", { className: mark }, token) : token);
    [end, last] = [index + token.length, mark];
  });
  box.normalize();
  return box;
}

// One sentence

const against = choices("against", [
  ...references.map((texts, at) => [references.length > 1 ? `Reference ${at + 1}` : "Reference", texts]),
  ...(systems.length > 1 ? systems.map((system) => [system.name, system.texts]) : []),
  ["Nothing", null],
]);

function card(row) {
  const base = tokens(against()?.[row] ?? "");
  const line = (name, className, ...rest) => element("div", { className: "row" }, element("bdi", { className }, name), ...rest);
  const title = `Line ${count(data.lines[row])}${data.labels ? ` · ${data.labels[row]}` : ""}`;
  const made = element("article", { className: "sentence" }, element("h3", {}, title));
  if (data.source) made.append(line("Source", "", marked(data.source[row], [])));
  references.forEach((texts, at) => {
    const each = texts === against() ? systems.map((system) => compare(base, tokens(system.texts[row]))) : [[]];
    const missed = base.map((_, place) => (each.every((marks) => marks[place] === "added") ? "missed" : ""));
    if (texts[row]) made.append(line(`Reference${references.length > 1 ? ` ${at + 1}` : ""}`, "", marked(texts[row], missed, data.language)));
  });
  for (const system of systems) {
    const text = system.texts[row];
    const figures = metrics.slice(0, SCORES_SHOWN).map((metric) => `${metric.title} ${shown(system.scores[metric.name][row], metric)}`);
    const flags = Object.entries(system.findings[row] ?? {}).map(([check, detail]) =>
      element("span", { className: "flag" }, `${data.checks[check]}: ${detail}`));
    made.append(line(
      system.name, `key ${colour(system)}`,
      marked(text, base.length ? compare(tokens(text), base) : [], data.language),
      element("div", { className: "figures" }, figures.join(" · ")),
      element("div", { className: "flags", hidden: !flags.length }, ...flags),
    ));
  }
  return made;
}

const shown = (score, metric) => (score === null ? "–" : score.toFixed(metric.decimals));

// The score of one system, or its difference from another's.
function scoreOf(row, metric, system, rival) {
  const score = system.scores[metric.name][row];
  return score === null || !rival ? score : score - rival.scores[metric.name][row];
}

const pairs = systems.flatMap((system, at) => systems.slice(at + 1).map((rival) => [system, rival]));

// The chart

function startChart() {
  const series = choices("chart-series", [
    ...systems.map((system) => [system.name, [system]]),
    ...pairs.map((pair) => [`${pair[0].name} minus ${pair[1].name}`, pair]),
  ]);
  const metric = choices("chart-metric", metrics.map((one) => [one.title, one]));
  let rows, values, low, high, first, chosen;

  function bar(value, title, isCurrent, onclick) {
    const [system, rival] = series(), share = (amount) => `${(100 * amount) / (high - low)}%`;
    const fill = element("i", { className: colour(rival && value * metric().sign < 0 ? rival : system) });
    Object.assign(fill.style, { bottom: share(Math.min(value, 0) - low), height: share(Math.abs(value)) });
    return element("button", { type: "button", title, ariaLabel: title, className: isCurrent ? "current" : "", onclick }, fill);
  }

  function choose(at, keepsFocus) {
    chosen = Math.max(0, Math.min(at, rows.length - 1));
    first = chosen - (chosen % BARS);
    const last = Math.min(first + BARS, rows.length), size = Math.ceil(rows.length / OVERVIEW_BARS), groups = [];
    for (let start = 0; rows.length > BARS && start < rows.length; start += size) {
      const group = rows.slice(start, start + size), mean = group.reduce((sum, row) => sum + values[row], 0) / group.length;
      const title = `${count(start + 1)} to ${count(start + group.length)}: mean ${shown(mean, metric())}`;
      groups.push(Object.assign(bar(mean, title, start < last && start + size > first, () => choose(start)), { tabIndex: -1 }));
    }
    $("overview").replaceChildren(...groups);
    $("overview").hidden = $("chart-note").hidden = !groups.length;
    $("chart-note").textContent = `Above, all ${count(rows.length)} sentences. Below, the shaded part: ${count(first + 1)} to ${count(last)}.`;
    $("bars").replaceChildren(...rows.slice(first, last).map((row, offset) => {
      const isChosen = first + offset === chosen, title = `Line ${data.lines[row]}: ${shown(values[row], metric())}`;
      return Object.assign(bar(values[row] ?? 0, title, isChosen, () => choose(first + offset, true)), { tabIndex: isChosen ? 0 : -1 });
    }));
    $("chosen").replaceChildren(card(rows[chosen]));
    if (keepsFocus) $("bars").querySelector(".current").focus({ preventScroll: true });
  }

  function draw() {
    values = allRows.map((row) => scoreOf(row, metric(), ...series()));
    const merit = (row) => (values[row] === null ? null : -metric().sign * values[row]);
    rows = $("chart-order").value === "line" ? allRows : sorted(allRows, merit);
    low = values.reduce((a, b) => Math.min(a, b), 0);
    high = values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1);
    [$("chart-top").textContent, $("chart-bottom").textContent] = [high, low].map((end) => +end.toPrecision(3));
    choose(0);
  }

  $("chart").querySelector("form").onchange = draw;
  $("against").addEventListener("change", () => choose(chosen));
  $("bars").onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -BARS, PageDown: BARS }[event.key];
    if (step) event.preventDefault(), choose(chosen + step, true);
  };
  draw();
}

// The browser

function searcher(query) {
  const line = /^#(\d+)$/.exec(query), whole = /^"(.+)"$/.exec(query);
  if (line) return (row) => data.lines[row] === +line[1];
  if (!query) return () => true;
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const pattern = new RegExp(whole ? `(?<!${LETTER})${whole[1].split(" ").map(literal).join(" ?")}(?!${LETTER})` : literal(query), "iu");
  const columns = [data.source ?? [], ...references, ...systems.map((system) => system.texts)];
  return (row) => columns.some((texts) => pattern.test(texts[row] ?? ""));
}

function csv(rows) {
  const cell = (value) =>
    typeof value !== "string" ? (value ?? "") : `"${/^\s*[=+\-@＝＋－＠]/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
  const record = (system, row) => ({
    system: system.name,
    line: data.lines[row],
    ...(data.labels && { label: data.labels[row] }),
    ...Object.fromEntries(metrics.map(({ name }) => [name, system.scores[name][row]])),
    ...(data.source && {
      checks: Object.entries(system.findings[row] ?? {}).map((found) => found.join(": ")).join("; "),
      source: data.source[row],
    }),
    translation: system.texts[row],
    ...Object.fromEntries(references.map((texts, at) => [at ? `reference ${at + 1}` : "reference", texts[row]])),
  });
  const table = [Object.keys(record(systems[0], 0)), ...systems.flatMap((one) => rows.map((row) => Object.values(record(one, row))))];
  return ["\ufeff", ...table.map((cells) => `${cells.map(cell).join(",")}\r\n`)];
}

function startBrowser() {
  const by = (metric, sign, ...who) => (row) => {
    const score = scoreOf(row, metric, ...who);
    return score === null ? null : sign * metric.sign * score;
  };
  const length = (row) => (data.source ?? references[0])[row].length;
  const order = choices("sort", [
    ["As in the file", null],
    ...metrics.slice(0, SCORES_SHOWN).flatMap((metric) => [
      ...systems.flatMap((system) => {
        const whose = systems.length > 1 ? ` of ${system.name}` : "";
        return [[`Worst${whose} by ${metric.title}`, by(metric, 1, system)], [`Best${whose} by ${metric.title}`, by(metric, -1, system)]];
      }),
      ...pairs.flatMap((pair) => [pair, [pair[1], pair[0]]]).map(([system, rival]) =>
        [`${system.name} ahead of ${rival.name} by ${metric.title}`, by(metric, -1, system, rival)]),
    ]),
    ["Longest", (row) => -length(row)],
    ["Shortest", length],
  ]);
  const flagged = (check) => new Set(systems.flatMap((system) =>
    Object.entries(system.findings).filter(([, found]) => !check || check in found).map(([row]) => +row)));
  const checks = [["Any check", ""], ...Object.entries(data.checks).map((entry) => entry.reverse())]
    .map(([title, check]) => [title, flagged(check)])
    .filter(([, rows]) => rows.size);
  const check = choices("check", [["Flagged or not", null], ...checks.map(([title, rows]) => [`${title} (${count(rows.size)})`, rows])]);
  const label = choices("label", [["All", null], ...[...new Set(data.labels)].map((one) => [one, one])]);
  let rows, timer;

  function show(first) {
    const last = Math.min(first + PAGE, rows.length);
    $("list").replaceChildren(...rows.slice(first, last).map(card));
    $("page").textContent = `${count(first + 1)} to ${count(last)} of ${count(rows.length)}`;
    $("page").parentNode.hidden = rows.length <= PAGE;
    for (const [id, start] of [["earlier", first - PAGE], ["later", first + PAGE]])
      Object.assign($(id), { disabled: start < 0 || start >= rows.length, onclick: () => (show(start), $("sentences").scrollIntoView()) });
  }

  function filter() {
    const matches = searcher($("search").value.normalize().trim()), [wanted, among] = [label(), check()];
    rows = allRows.filter((row) => (!among || among.has(row)) && (wanted === null || data.labels[row] === wanted) && matches(row));
    if (order()) rows = sorted(rows, order());
    $("found").textContent = `${count(rows.length)} of ${count(allRows.length)} sentences`;
    $("marks").hidden = !against();
    show(0);
  }

  for (const select of $("sentences").querySelectorAll("select")) select.addEventListener("change", filter);
  $("search").oninput = () => (clearTimeout(timer), (timer = setTimeout(filter, allRows.length > 5000 ? 250 : 0)));
  for (const button of document.querySelectorAll("[data-find]"))
    button.onclick = () => {
      $("check").selectedIndex = $("label").selectedIndex = 0;
      $("search").value = `"${button.dataset.find}"`;
      filter();
      $("sentences").scrollIntoView();
    };
  $("download").onclick = () =>
    element("a", { download: "sentences.csv", href: URL.createObjectURL(new Blob(csv(rows), { type: "text/csv" })) }).click();
  filter();
}

for (const form of document.forms) form.onsubmit = (event) => event.preventDefault();
if ($("chart")) startChart();
startBrowser();
