import { byId, make } from "./dom.js";

const { info, paths } = await (await fetch("openapi.json")).json();
const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? make("code", {}, part) : part));

byId("routes").append(...info.description.split("\n\n").map((text) => make("p", {}, text)));
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, requestBody }] of Object.entries(methods)) {
    const { properties = {}, required = [] } = Object.values(requestBody?.content ?? {})[0]?.schema ?? {};
    const fields = Object.entries(properties).flatMap(([name, field]) => [
      make("dt", {}, make("code", {}, name), required.includes(name) && " (needed)"),
      make("dd", {}, prose(field.description)),
    ]);
    byId("routes").append(make("h2", {}, `${method.toUpperCase()} ${path}`), make("p", {}, prose(description)), make("dl", {}, fields));
  }
}
