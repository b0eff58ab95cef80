// One job: what it reads, its progress, and its result in the form that suits its kind.
import { breakable, card, element, fill, longTable } from "../drawing/dom.js";
import { pairHeading, runHeading, scopeWords } from "../drawing/heading.js";
import { get } from "./api.js";
import { link, title } from "./controls.js";
import { kindOf } from "./kinds.js";
import { reworded, withRewordedWarnings } from "./messages.js";
import { distinctNames, namesByPlace, withFiles } from "./names.js";
import { watch } from "./progress.js";
import { present } from "./view.js";

const ROLES = {
  run: "Run",
  circuit: "Circuit",
  circuits: "Circuit",
  baseline: "Healthy run",
  dataset: "Rows",
  validation: "Rows to validate on",
  test: "Rows to test on",
  structure: "Structure",
  regression_circuit: "Regression circuit",
};
const NOT_KEPT = "The request was too long to keep, so any choice of variables is not shown.";

export async function jobView(view, signal, id) {
  const job = await get(`jobs/${id}`, signal).then(withFiles);
  const { name, doing, result, isPair } = kindOf(job);
  const names = namesByPlace(job);
  const scope = element("p.muted");
  const progress = element("div");
  const area = element("div.stack");
  const show = result(job, area, signal);
  function onChange(state) {
    // A version says the scope of its own check.
    if (job.kind !== "push")
      fill(scope, job.request ? scopeWords(job.request, state.result?.condition) : NOT_KEPT);
    show({ ...state, result: withRewordedWarnings(state.result, names) });
  }
  const headed = isPair && names.q;
  present(
    view,
    headed ? pairHeading(names) : heading(job, name, names),
    scope,
    progress,
    area,
    !headed && inputsCard(job),
  );
  await watch(job, progress, { signal, doing, onChange });
}

function heading({ request }, kind, { run }) {
  const model = request?.model;
  return run ? runHeading(run) : title([kind, model && [" of ", link(`models/${model}`, model)]]);
}

function inputsCard({ kind, files }) {
  const list = Object.entries(files);
  const names = distinctNames(list.map(([, file]) => file));
  const note = (text) => element("span.muted.small", {}, reworded(text));
  const cells = ([place, file], row) => {
    const name = breakable(names[row]);
    // A version's check tells those warnings that bear on it.
    const warnings = kind !== "push" && file.warnings?.map(note);
    const role =
      ROLES[place] ??
      place.replace(/^(\w+)\[(\d+)\]/, (_, list, at) => `${ROLES[list] ?? list} ${Number(at) + 1}`);
    return [role, [file.kind === "circuit" ? link(`circuits/${file.id}`, name) : name, warnings]];
  };
  return card("Inputs", null, element("div.stack.inputs", {}, longTable(["As", "File"], list, 8, cells)));
}
