// Lists the routes in openapi.json, each with its fields and an example that it answers.

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

const main = document.querySelector("main");
const api = await (await fetch("openapi.json")).json();
add(main, "p", api.info.description);
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, route] of Object.entries(methods)) {
    const section = add(main, "section");
    add(section, "h2", `${method.toUpperCase()} ${path}`);
    add(section, "p", route.description);
    const schema = route.requestBody?.content["application/json"].schema;
    if (!schema) continue;
    const fields = add(section, "dl");
    for (const [name, field] of Object.entries(schema.properties)) {
      const { type } = field.anyOf?.[0] ?? field;
      const need = schema.required.includes(name) ? "required" : "optional";
      add(fields, "dt", `${name} (${type}, ${need})`);
      add(fields, "dd", field.description);
    }
    const address = new URL(`.${path}`, location);
    const body = JSON.stringify(schema.examples[0]);
    add(section, "pre", `curl ${address} -H 'Content-Type: application/json' -d '${body}'`);
    const answer = add(section, "pre");
    fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body })
      .then((reply) => reply.json())
      .then((value) => (answer.textContent = JSON.stringify(value, null, 2)));
  }
}
