// One job: its progress, and its result in the form that suits its kind.
import { pairHeading, scopeNote } from "../drawing/distance.js";
import { card, element, fill } from "../drawing/dom.js";
import { get, isFinished } from "./api.js";
import { comparisonResult, explanationResult } from "./comparison.js";
import { present, title } from "./controls.js";
import { driftResult } from "./drift.js";
import { matrixResult } from "./matrix.js";
import { pairNames } from "./names.js";
import { watch } from "./progress.js";

const LONGEST_JSON = 100_000;

// `result(job, area, signal)` gives the function that shows each state of the job in `area`.
const KINDS = new Map([
  ["compare", { name: "Comparison", doing: "Comparing…", result: comparisonResult }],
  ["exact-l1", { name: "Comparison", doing: "Comparing…", result: comparisonResult }],
  ["explain", { name: "Explanation", doing: "Explaining…", result: explanationResult }],
  ["drift", { name: "Drift test", doing: "Learning from re-splits…", result: driftResult }],
  ["l1-matrix", { name: "Distance matrix", doing: "Comparing all pairs…", result: matrixResult }],
]);

export function kindName({ kind }) {
  return KINDS.get(kind)?.name ?? kind[0].toUpperCase() + kind.slice(1).replaceAll("-", " ");
}

export async function jobView(view, signal, id) {
  const job = await get(`jobs/${id}`, signal);
  // A very large request is not kept, and without it a result can only be shown as it is.
  const { doing = "Working…", result = plainResult } = (job.request && KINDS.get(job.kind)) || {};
  const heading = job.request?.q ? pairHeading(await pairNames(job)) : title(kindName(job));
  const [progress, area] = [element("div"), element("div.stack")];
  const onChange = await result(job, area, signal);
  present(view, heading, scopeNote(job.request ?? {}), progress, area);
  await watch(job, progress, { signal, doing, onChange });
}

function plainResult(first, area) {
  return (job) => {
    if (!job.result || !isFinished(job)) return;
    const json = JSON.stringify(job.result, null, 2);
    const cut = json.length > LONGEST_JSON && `This is its start. The whole is at /v1/jobs/${job.id}.`;
    const made =
      job.result.circuit && element("a", { href: `#/circuits/${job.result.circuit}` }, "Open the circuit");
    fill(area, card(kindName(job), cut, made, element("pre", { tabindex: 0 }, json.slice(0, LONGEST_JSON))));
  };
}
