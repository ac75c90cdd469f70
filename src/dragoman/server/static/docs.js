// The page that lists the routes, from the OpenAPI document.
import { byId, make } from "./dom.js";

// Text between backticks becomes code.
function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 === 1 ? make("code", {}, part) : part));
}

// List the fields of a route's body, and those of its query string.
function fieldList({ requestBody, parameters = [] }) {
  const [content] = Object.values(requestBody?.content ?? {});
  const { properties = {}, required = [] } = content?.schema ?? {};
  const fields = [
    ...Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) })),
    ...parameters.filter((parameter) => parameter.in === "query"),
  ];
  const list = make("dl");
  for (const field of fields) {
    const term = make("dt", {}, make("code", {}, field.name), field.required ? " (needed)" : "");
    list.append(term, make("dd", {}, prose(field.schema.description)));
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
  for (const [method, route] of Object.entries(methods)) {
    const heading = make("h2", {}, `${method.toUpperCase()} ${path}`);
    routes.append(heading, make("p", {}, prose(route.description)), fieldList(route));
  }
}
