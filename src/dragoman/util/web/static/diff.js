// The differences between two texts, word by word.
const MAX_CELLS = 4_000_000;
// A tag is one token, and so is each character of a script without spaces.
const TOKEN = /<\/?[a-z]+\d+\/?>|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]\p{M}*|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}])+|\s+|./gsu;

export const splitTokens = (text) => text.match(TOKEN) ?? [];

// Return parts of the kinds "same", "removed" and "added", by the longest common subsequence of tokens.
export function diffWords(before, after) {
  const old = splitTokens(before);
  const fresh = splitTokens(after);
  if (old.length * fresh.length > MAX_CELLS) return [{ kind: "removed", text: before }, { kind: "added", text: after }];
  const common = Array.from({ length: old.length + 1 }, () => new Uint32Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    // A shared word outweighs any shared spaces.
    const weight = old[i].trim() ? 100 : 1;
    for (let j = fresh.length - 1; j >= 0; j--) {
      const paired = old[i] === fresh[j] ? common[i + 1][j + 1] + weight : 0;
      common[i][j] = Math.max(paired, common[i + 1][j], common[i][j + 1]);
    }
  }
  const parts = [];
  const add = (kind, text) => {
    if (parts.at(-1)?.kind === kind) parts.at(-1).text += text;
    else parts.push({ kind, text });
  };
  let i = 0;
  let j = 0;
  while (i < old.length || j < fresh.length) {
    if (i < old.length && old[i] === fresh[j]) {
      add("same", old[i++]);
      j++;
    } else if (j === fresh.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) {
      add("removed", old[i++]);
    } else {
      add("added", fresh[j++]);
    }
  }
  return joinChanges(parts);
}

// Changes that only a space separates read better as one.
function joinChanges(parts) {
  const joined = [];
  let removed = "";
  let added = "";
  const flush = () => {
    if (removed) joined.push({ kind: "removed", text: removed });
    if (added) joined.push({ kind: "added", text: added });
    removed = added = "";
  };
  parts.forEach(({ kind, text }, index) => {
    const isBridge = kind === "same" && !text.trim() && removed && added && index < parts.length - 1;
    if (kind === "removed" || isBridge) removed += text;
    if (kind === "added" || isBridge) added += text;
    if (kind === "same" && !isBridge) {
      flush();
      joined.push({ kind, text });
    }
  });
  flush();
  return joined;
}
