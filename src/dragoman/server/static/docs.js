// The page that lists the routes, from the OpenAPI document.
import { byId, make } from "./dom.js";

// Text between backticks becomes code.
function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 === 1 ? make("code", {}, part) : part));
}

function fieldList(requestBody) {
  const [content] = Object.values(requestBody?.content ?? {});
  const { properties = {}, required = [] } = content?.schema ?? {};
  const list = make("dl");
  for (const [name, field] of Object.entries(properties)) {
    const note = required.includes(name) ? " (needed)" : "";
    list.append(make("dt", {}, make("code", {}, name), note), make("dd", {}, prose(field.description)));
  }
  return list;
}

const response = await fetch("openapi.json");
const { info, paths } = await response.json();
const routes = byId("routes");
for (const paragraph of info.description.split("\n\n")) {
  routes.append(make("p", {}, paragraph));
}
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, requestBody }] of Object.entries(methods)) {
    const heading = make("h2", {}, `${method.toUpperCase()} ${path}`);
    routes.append(heading, make("p", {}, prose(description)), fieldList(requestBody));
  }
}
