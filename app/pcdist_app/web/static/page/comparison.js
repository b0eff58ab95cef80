// The result of a comparison: the answer as its interval closes, and then where the two differ.
import { columnCards } from "../drawing/causes.js";
import { comparisonCards } from "../drawing/comparison.js";
import { distanceCard, isDecided } from "../drawing/distance.js";
import { element, errorNote, fill } from "../drawing/dom.js";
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
    if (!job.result || (isDrawnOnce(job.result) && !isFinished(job))) return;
    const result = { p: request?.p, q: request?.q, ...job.result };
    if (request?.datasets?.length && !isDrawnOnce(result) && !result.noise)
      result.warnings = [...result.warnings, NO_NOISE];
    if (!isDrawnOnce(result)) card.show(result, { running: !isFinished(job) });
    if (!area.hasChildNodes()) {
      const answer = isDrawnOnce(result)
        ? comparisonCards(result, request?.threshold)
        : [card.element, noEstimate, columnCards(result)];
      // A very long request is not kept, and without it the scope is not known.
      fill(
        area,
        answer,
        request && !(result.only_in && request.given) && explanationArea(job, result, () => !cancelled, signal),
      );
    }
    if (request && isFinished(job) && lacksEstimate(result)) {
      const asked = { p: result.p, q: result.q, variables: request.variables, given: request.given, seed: 0 };
      await post("l1/monte-carlo", { ...asked, rename: result.rename }, { signal }).then(
        (estimate) => card.show({ ...result, estimate: { ...estimate, converged: false } }),
        (error) => fill(noEstimate, errorNote(new Error(`There is no Monte Carlo estimate. ${error.message}`))),
      );
    }
  };
}

/** Only the distance of two whole models has an interval that closes. */
function isDrawnOnce({ found, outcome, groups }) {
  return Boolean(found || outcome || groups);
}

function lacksEstimate(result) {
  return !isDrawnOnce(result) && !result.converged && !result.estimate && !isDecided(result);
}
