// One stored circuit: what it is, and how to download or delete it.
import { button, card, element, facts, fill, longTable, warningNotes } from "../drawing/dom.js";
import { call, get, remove } from "./api.js";
import { link, moment, title } from "./controls.js";
import { withRewordedWarnings } from "./messages.js";
import { displayName } from "./names.js";
import { outcome, present } from "./view.js";

const FORMATS = {
  pcdist: ["json", "pcdist's own JSON. It holds any circuit, and pcdist reads it again."],
  "probabilistic-model": ["json", "For probabilistic-model 6 and 7. pcdist reads it again."],
  "probabilistic-model-26": ["json", "For probabilistic-model 26. pcdist reads it again."],
  psdd: ["psdd", "For Juice, with the vtree. Only some circuits over 0/1 variables fit. pcdist reads it again."],
  vtree: ["vtree", "The order of the variables that goes with the psdd. It cannot be read again."],
  dot: ["dot", "A drawing for Graphviz. It cannot be read again."],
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
  const { element: status, attempt, action, clear } = outcome();
  const choices = Object.keys(FORMATS).map((name) => element("option", {}, name));
  const about = element("p.muted.small", {}, FORMATS.pcdist[1]);
  const format = element(
    "select",
    { oninput: clear, onchange: () => fill(about, FORMATS[format.value][1]) },
    choices,
  );
  const save = button("Download", () => attempt(() => download(circuit, format.value), "Writing the file…"));
  const saving = element("div.row", {}, element("label.inline", {}, "Format", format), save);
  const question = `Delete ${displayName(circuit)}? This cannot be undone.`;
  const deletion = action("Delete", () => deleteCircuit(circuit), {
    doing: "Deleting…",
    question,
    look: "danger",
  });
  return [element("div.row.spread", {}, saving, deletion), status, about];
}

/** A plain link could not send the API key. */
async function download(circuit, format) {
  const response = await call(`circuits/${circuit.id}/file?format=${format}`);
  const href = URL.createObjectURL(await response.blob());
  const stem = displayName(circuit).replace(/(\.(json|psdd|jpc|spn|bif|txt|csv|gz))+$/i, "");
  element("a", { href, download: `${stem}.${FORMATS[format][0]}` }).click();
  URL.revokeObjectURL(href);
}

async function deleteCircuit(circuit) {
  await remove(`circuits/${circuit.id}`).catch((error) => {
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
