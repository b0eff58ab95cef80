// One stored circuit: what it is, and how to download or delete it.
import { button, card, element, facts, longTable, warningNotes } from "../drawing/dom.js";
import { call, get } from "./api.js";
import { link, moment, outcome, present, title } from "./controls.js";
import { withRewordedWarnings } from "./messages.js";
import { displayName } from "./names.js";

const SUFFIXES = {
  pcdist: "json",
  "probabilistic-model": "json",
  "probabilistic-model-26": "json",
  json: "json",
  psdd: "psdd",
  vtree: "vtree",
  dot: "dot",
};
const PROPERTIES = {
  smooth: "Smooth",
  decomposable: "Decomposable",
  deterministic: "Deterministic",
  structured_decomposable: "Structured",
};
const MOST_LABELS = 20;

export async function circuitView(view, signal, id) {
  const circuit = await get(`circuits/${id}`, signal);
  const { warnings } = withRewordedWarnings(circuit);
  const summary = element("div.card", {}, description(circuit), warningNotes(warnings), actions(circuit));
  present(view, title(displayName(circuit)), summary, variablesCard(circuit.variables));
}

function description({ id, nodes, edges, properties, created_at }) {
  const answer = (holds) => (holds === null ? "not decided" : holds ? "yes" : "no");
  const entries = [
    ["Nodes", nodes.toLocaleString("en-US")],
    ["Edges", edges.toLocaleString("en-US")],
    ...Object.entries(PROPERTIES).map(([name, label]) => [label, answer(properties[name])]),
  ];
  const origin = element("p.muted.small", {}, "Id ", element("code", {}, id), " · added ", moment(created_at));
  return [facts(entries), origin];
}

function actions(circuit) {
  const { element: status, attempt } = outcome();
  const format = element(
    "select",
    {},
    Object.keys(SUFFIXES).map((name) => element("option", {}, name)),
  );
  const save = button("Download", () => attempt(() => download(circuit, format.value)));
  const saving = element("div.row", {}, element("label.inline", {}, "Format", format), save);
  const remove = button("Delete", () => attempt(() => deleteCircuit(circuit)), { class: "danger" });
  return [element("div.row.spread", {}, saving, remove), status];
}

/** A plain link could not send the API key. */
async function download(circuit, format) {
  const response = await call(`circuits/${circuit.id}/file?format=${format}`);
  const href = URL.createObjectURL(await response.blob());
  const stem = displayName(circuit).replace(/(\.(json|psdd|jpc|spn|bif|txt|csv|gz))+$/i, "");
  element("a", { href, download: `${stem}.${SUFFIXES[format]}` }).click();
  URL.revokeObjectURL(href);
}

async function deleteCircuit(circuit) {
  if (!confirm(`Delete ${displayName(circuit)}? This cannot be undone.`)) return;
  await call(`circuits/${circuit.id}`, { method: "DELETE" }).catch((error) => {
    throw inUse(error, displayName(circuit)) ?? error;
  });
  location.replace("#/circuits");
}

/** The refusal begins with the job or the version that needs the circuit. */
function inUse({ status, detail }, name) {
  const needer = status === 409 && detail.match(/^(?:Job (\w+)|(\S+@\d+)) /);
  if (!needer) return null;
  const [, job, version] = needer;
  const message = job
    ? `A job still needs ${name}. Wait for it, or cancel it.`
    : `A model's version needs ${name}.`;
  const action = job ? link(`jobs/${job}`, "Open that job") : link(`models/${version}`, `Open ${version}`);
  return Object.assign(new Error(message), { action });
}

function variablesCard(variables) {
  const list = longTable(["Name", "Kind", "Labels"], variables, 25, ({ name, kind, labels, hashed }) => {
    const rest = labels.length > MOST_LABELS ? ` and ${labels.length - MOST_LABELS} more` : "";
    return [name, kind, labels.slice(0, MOST_LABELS).join(", ") + rest + (hashed ? " (unresolved hashes)" : "")];
  });
  return card("Variables", null, element("div.stack.variables", {}, list));
}
