// The kinds of job, and how each is shown.
import { checkCards, checkSummary } from "../drawing/check.js";
import { comparisonSummary } from "../drawing/comparison.js";
import { fill } from "../drawing/dom.js";
import { counted, significant } from "../drawing/numbers.js";
import { isFinished } from "./api.js";
import { comparisonResult } from "./comparison.js";
import { driftCards, driftSummary } from "./drift.js";
import { explanationOf } from "./explaining.js";
import { matrixResult } from "./matrix.js";
import * as results from "./results.js";
import { pushedVersion, versionSummary } from "./version.js";

/** For a result that is drawn once, by `cards(result, job, signal)`. */
const atEnd = (cards) => (first, area, signal) => (job) =>
  job.result && isFinished(job) && fill(area, cards(job.result, job, signal));

// `result(job, area, signal)` gives the function that shows each state of the job in `area`. `summary(result)` is
// for the list of jobs. A job that `isPair` is headed "p against q".
const COMPARISON = {
  name: "Comparison",
  doing: "Comparing…",
  isPair: true,
  result: comparisonResult,
  summary: comparisonSummary,
};
const KINDS = {
  compare: COMPARISON,
  "exact-l1": COMPARISON,
  check: {
    name: "Check",
    doing: "Checking…",
    result: atEnd((result) => checkCards(result)),
    summary: checkSummary,
  },
  drift: {
    name: "Drift test",
    doing: "Testing for drift…",
    isPair: true,
    result: atEnd(driftCards),
    summary: driftSummary,
  },
  explain: {
    name: "Explanation",
    doing: "Explaining…",
    isPair: true,
    result: atEnd((result, { request, inputs }) =>
      explanationOf(result, request ?? { p: inputs[0], q: inputs.at(-1) }),
    ),
  },
  "l1-matrix": {
    name: "Distance matrix",
    doing: "Comparing all pairs…",
    result: matrixResult,
    summary: ({ circuits }) => counted((circuits.length * (circuits.length - 1)) / 2, "pair"),
  },
  push: {
    name: "New version",
    doing: "Checking…",
    result: atEnd((result, job, signal) => pushedVersion(result, signal)),
    summary: versionSummary,
  },
  divergences: {
    name: "Divergences",
    isPair: true,
    result: atEnd(results.divergences),
    summary: ({ kl }) => `KL ${results.quantityWords(kl)}`,
  },
  "higher-density-event": { name: "Where p exceeds q", isPair: true, result: atEnd(results.higherDensity) },
  "support-union": { name: "Union of supports", isPair: true, result: atEnd(results.supportUnion) },
  learn: { name: "Learning", doing: "Learning…", result: atEnd(results.learned) },
  refit: {
    name: "Refit",
    doing: "Refitting…",
    result: atEnd(results.refitted),
    summary: ({ rows, unexplained_rows }) =>
      `${counted(rows, "row")}, ${significant(unexplained_rows, 15)} unexplained`,
  },
  product: { name: "Product", result: atEnd(results.product) },
  shallow: { name: "Shallow circuit", result: atEnd(results.shallow) },
  "expected-predictions": { name: "Expected predictions", result: atEnd(results.predictions) },
};

export function kindOf({ kind }) {
  return { doing: "Working…", ...KINDS[kind] };
}
