// Users' texts and labels go into the page only as text nodes, never as HTML.

const OTHER_LABELS = 3;
const MAX_WORDS = 10; // on each side
const PAUSE_MILLISECONDS = 400; // in typing, after which the text is classified

const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const health = fetch("health").then((reply) => reply.json());
let latest = new AbortController();
let pause;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function post(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(route, { method: "POST", headers, body: JSON.stringify(body), signal });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}

// Run `work`, and abandon whatever was asked before it.
async function attempt(work) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId("error").hidden = true;
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    const isOffline = error instanceof TypeError;
    byId("error").textContent = isOffline ? "The server did not answer." : error.message;
    byId("error").hidden = false;
    byId("words").replaceChildren();
  }
}

// Several labels come as a|b, or as a JSON array if one of them holds a |.
function labelsIn(cell, isMultiLabel) {
  if (!cell) return [];
  if (!isMultiLabel) return [cell];
  return /^\[".*"\]$/s.test(cell) ? JSON.parse(cell) : cell.split("|");
}

async function classify(signal) {
  const text = byId("text").value;
  let row;
  try {
    if (!text.trim()) return;
    [row] = (await post("predict", { texts: [text], probabilities: true }, signal)).predictions;
  } finally {
    if (!signal.aborted) byId("answer").hidden = !row;
  }
  const { labels, routing, multi_label: isMultiLabel } = await health;
  const chosen = labelsIn(row.predicted_label || row.best_guess, isMultiLabel);
  showAnswer(row, chosen, wasWithheld(row, routing));

  const chance = (label) => row[`probability_${label}`];
  const others = labels.filter((label) => !chosen.includes(label));
  others.sort((a, b) => chance(b) - chance(a));
  const shown = [...chosen, ...others.slice(0, OTHER_LABELS)];
  const buttons = shown.map((label) => {
    const onclick = () => attempt((signal) => explain(text, label, signal));
    const name = element("bdi", {}, label);
    return element("button", { value: label, onclick }, name, ` ${percent(chance(label))}`);
  });
  byId("labels").replaceChildren(...buttons);
  await explain(text, shown[0], signal);
}

// When the best guess is "no label", only the note shows that it was withheld.
function wasWithheld(row, routing) {
  const reasons = ["below minimum confidence"];
  if (routing.reject_unknown) reasons.push("out of scope");
  if (routing.precision) reasons.push("no known word");
  return Boolean(row.best_guess) || reasons.some((reason) => row.prediction_note.includes(reason));
}

function showAnswer(row, chosen, isWithheld) {
  const note = row.prediction_note;
  const names = chosen.join(", ") || "No label";
  const confidence = percent(row.confidence);
  byId("label").textContent = isWithheld ? "No answer" : names;
  byId("confidence").textContent = isWithheld
    ? `Best guess: ${names}, with a confidence of ${confidence}.`
    : `Confidence: ${confidence}`;
  byId("note").textContent = `${isWithheld ? "Withheld" : "Note"}: ${note}.`;
  byId("note").hidden = !note;
}

async function explain(text, label, signal) {
  for (const button of byId("labels").children) button.ariaPressed = button.value === label;
  byId("words").replaceChildren(element("p", { className: "quiet" }, "Weighing the words…"));
  const words = Object.entries((await post("explain", { text, label }, signal)).words);
  words.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const largest = Math.abs(words[0]?.[1]);
  const side = (title, sign) => {
    const strongest = words.filter(([, share]) => sign * share > 0).slice(0, MAX_WORDS);
    const rows = strongest.map(([word, share]) => wordRow(word, share, largest));
    const none = element("p", { className: "quiet" }, "No word.");
    const heading = element("h3", {}, `${title} `, element("bdi", {}, label));
    const list = rows.length ? element("table", {}, ...rows) : none;
    return element("div", { id: title.toLowerCase() }, heading, list);
  };
  byId("words").replaceChildren(side("For", 1), side("Against", -1));
}

function wordRow(word, share, largest) {
  const bar = element("div", { className: "bar" });
  bar.style.width = `${(100 * Math.abs(share)) / largest}%`;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("bdi", {}, word)),
    element("td", {}, bar),
    element("td", { className: "n" }, (share > 0 ? "+" : "−") + Math.abs(share).toFixed(3)),
  );
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  clearTimeout(pause);
  attempt(classify);
};
byId("text").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(attempt, PAUSE_MILLISECONDS, classify);
};
health.then(({ labels, multi_label: isMultiLabel }) => {
  const count = `${isMultiLabel ? "any" : "one"} of ${labels.length.toLocaleString("en")} labels`;
  byId("model").textContent = `This model gives a text ${count}.`;
});
