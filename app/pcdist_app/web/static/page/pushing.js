// Adds runs to a model, each as a version of its own.
import { button, card, element, fill } from "../drawing/dom.js";
import { get, upload } from "./api.js";
import { exampleNights } from "./examples.js";
import { reworded } from "./messages.js";
import { optionsPanel, PUSH_FIELDS, tablePanel } from "./options.js";
import { watch } from "./progress.js";
import { runsField } from "./runs.js";
import { outcome } from "./view.js";

const EXAMPLE_MODEL = "example";
const cards = new Map();

/** Without a `model`, it asks for a name. It is made once, so its work and its error outlast a look elsewhere. */
export function pushCard(model, onAdded) {
  if (!cards.has(model)) cards.set(model, pushForm(model));
  return Object.assign(cards.get(model), { onAdded }).element;
}

function pushForm(model) {
  const { element: status, attempt, clear } = outcome();
  const name = element("input", { placeholder: "such as arm", spellcheck: "false", autocapitalize: "off" });
  const runs = runsField("Runs, or a circuit", clear);
  const circuit = element("input", { type: "file" });
  const accept = element("input", { type: "checkbox" });
  const promote = element("input", { type: "checkbox" });
  const panels = [optionsPanel(PUSH_FIELDS), tablePanel("")];
  const progress = element("div");

  async function pushAll() {
    const target = model ?? name.value.trim();
    if (!target) throw new Error("Give the model a name first.");
    if (!runs.runs.length) throw new Error("Choose the file of a run first.");
    if (circuit.files.length && runs.runs.length > 1)
      throw new Error("A circuit goes with one run. Choose only that run.");
    const fields = Object.assign(
      { accept: accept.checked, promote: promote.checked ? "deployed" : undefined },
      ...panels.map((panel) => panel.values()),
    );
    // What was added leaves the form, so that after an error the same button goes on with the rest.
    while (runs.runs.length) {
      const [run] = runs.runs;
      await push(target, run, fields, [...circuit.files]).catch((error) => {
        for (const panel of panels) panel.point(error.options ?? []);
        throw Object.assign(error, { message: `${run.name} was not added to ${target}. ${error.message}` });
      });
      runs.hold(runs.runs.filter((each) => each !== run));
    }
    // Left as they are, these would accept and date the next run too, whatever it holds.
    accept.checked = false;
    circuit.value = "";
    panels[0].set([]);
    await form.onAdded(target);
  }

  async function push(target, run, fields, circuits = []) {
    const field = circuits.length ? "dataset" : "file";
    const files = [
      ...run.files.map(({ file, path }) => [field, file, path]),
      ...circuits.map((file) => ["circuit", file]),
    ];
    const response = await upload(`models/${encodeURIComponent(target)}/versions`, fields, files);
    const doing = `Checking ${run.name}…`;
    const job = await watch(await response.json(), progress, { doing }).finally(() => fill(progress));
    if (job.status !== "succeeded")
      throw new Error(job.error ? reworded(job.error.detail, { q: run.name }) : "Its check was cancelled.");
  }

  async function pushExample() {
    const nights = await exampleNights();
    const taken = (await get("models?limit=1000")).items.map((each) => each.name);
    let target = EXAMPLE_MODEL;
    for (let number = 2; taken.includes(target); number++) target = `${EXAMPLE_MODEL}-${number}`;
    for (const night of nights)
      await push(target, night, { accept: night !== nights.at(-1), promote: "deployed", date: night.date });
    await form.onAdded(target);
  }

  const example =
    !model && button("Try an example: a dozen nights", () => attempt(pushExample, "Adding a dozen nights…"));
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(pushAll, "Sending and checking…");
  };
  const fields = element(
    "form.stack",
    { onsubmit, oninput: clear },
    !model && element("label.inline", {}, "Model's name", name),
    runs.element,
    element("label.inline", {}, accept, "These runs are healthy: accept them into the baseline"),
    element("label.inline", {}, promote, "Deploy it if it passes its check"),
    element("label.inline.muted.small", {}, "Its circuit, if it has one", circuit),
    panels.map((panel) => panel.element),
    element("div.row.spread", {}, element("button.primary", {}, "Add"), example),
    status,
    progress,
  );
  const whole = card("Add runs", "Each file or subfolder becomes a version, in the order of their names.", fields);
  whole.classList.add("writes");
  const form = { element: whole };
  return form;
}
