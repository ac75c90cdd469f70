// Helpers that the pages share. Every text goes into a page as a text node, and never as HTML.
export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child !== null && child !== false && child !== ""));
  return element;
}

// Put the cursor into a field, so that typing replaces its text.
export function focusOn(id) {
  byId(id).focus();
  byId(id).select();
}

// crypto.randomUUID is missing on plain HTTP.
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Where a browser allows no local storage, a plain object stands in for it while the page is open.
export const storage = (() => {
  try {
    localStorage.setItem("dragoman", "");
    return localStorage;
  } catch {
    return {};
  }
})();
