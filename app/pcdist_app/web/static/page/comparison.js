// The result of a comparison: the answer as its interval closes, and then where the two differ.
import { columnCards } from "../drawing/causes.js";
import { comparisonCards } from "../drawing/comparison.js";
import { distanceCard, isDecided } from "../drawing/distance.js";
import { element, errorNote, fill } from "../drawing/dom.js";
import { significant, valueOrRange } from "../drawing/numbers.js";
import { CHANGES } from "../drawing/sources.js";
import { isFinished, post } from "./api.js";
import { cancelExplanation, explanationArea } from "./explaining.js";

const NO_NOISE =
  "A learned model is compared, and the noise of retraining was not measured. It may be all of this.";

export function comparisonResult(first, area, signal) {
  const { request } = first;
  const card = distanceCard(request?.threshold);
  const noEstimate = element("div");
  let cancelled;
  return async (job) => {
    cancelled = job.status === "cancelled";
    if (cancelled && !isFinished(first)) cancelExplanation(job.id);
    if (!job.result || (job.result.found && !isFinished(job))) return;
    const result = { p: request?.p, q: request?.q, ...job.result };
    if (request?.datasets?.length && !result.found && !result.noise)
      result.warnings = [...result.warnings, NO_NOISE];
    if (!result.found) card.show(result, { running: !isFinished(job) });
    if (!area.hasChildNodes()) {
      const answer = result.found
        ? comparisonCards(result, request?.threshold)
        : [card.element, noEstimate, columnCards(result)];
      // A very long request is not kept, and without it the scope is not known.
      fill(area, answer, request && explanationArea(job, result, () => !cancelled, signal));
    }
    if (request && isFinished(job) && lacksEstimate(result)) {
      const asked = { p: result.p, q: result.q, variables: request.variables, given: request.given, seed: 0 };
      await post("l1/monte-carlo", asked, { signal }).then(
        (estimate) => card.show({ ...result, estimate: { ...estimate, converged: false } }),
        (error) => fill(noEstimate, errorNote(new Error(`There is no Monte Carlo estimate. ${error.message}`))),
      );
    }
  };
}

function lacksEstimate(result) {
  return !result.found && !result.converged && !result.estimate && !isDecided(result);
}

/** In a few words, for a list. */
export function comparisonSummary(result) {
  const { change, method, estimate, noise, lower } = result;
  const size =
    method === "rows"
      ? lower > 0 && `L1 at least ${significant(lower, 3, "floor")}`
      : `L1 ${valueOrRange(estimate ?? result)}${estimate ? " by sampling" : ""}`;
  const retraining = method !== "rows" && noise && `noise ${significant(noise.median)}`;
  const parts = [CHANGES[change]?.words, size, retraining];
  return parts.filter(Boolean).join(", ");
}
