// The result of a comparison: the distance as its interval closes, and then where the circuits differ.
import { distanceCard } from "../drawing/distance.js";
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { explanationCards } from "../drawing/explanation.js";
import { isFinished, post } from "./api.js";
import { driftOffer } from "./drift.js";
import { watch } from "./progress.js";

export function comparisonResult({ request }, area, signal) {
  const card = distanceCard(request.threshold ?? null);
  const [noEstimate, explanation] = [element("div"), element("div")];
  return async (job) => {
    if (!job.result) return;
    // Where tables were compared, the result names the circuits that were learned from them.
    const scope = scopeOf({ ...request, ...job.result });
    card.show(job.result, { running: !isFinished(job) });
    if (!area.hasChildNodes()) {
      fill(area, card.element, noEstimate, request.datasets?.length === 2 && driftOffer(request), explanation);
      // With a key, opening the result again finds the first explanation instead of adding a job.
      explain(scope, explanation, { signal, told: job.result.warnings, key: `explain-${job.id}` });
    }
    if (isFinished(job) && lacksEstimate(job.result)) {
      await post("l1/monte-carlo", { ...scope, seed: 0 }, { signal }).then(
        (estimate) => card.show({ ...job.result, estimate }),
        (error) => fill(noEstimate, errorNote(new Error(`There is no Monte Carlo estimate. ${error.message}`))),
      );
    }
  };
}

export function explanationResult({ request }, area) {
  return ({ result }) => result && fill(area, cards(result, scopeOf(request)));
}

function scopeOf({ p, q, variables, given }) {
  return { p, q, variables, given };
}

function lacksEstimate({ converged, estimate, verdict }) {
  return !converged && !estimate && !["within", "exceeds"].includes(verdict);
}

function cards(explanation, scope, told) {
  return explanationCards(explanation, {
    told,
    fetchMap: (pair) => post("l1/difference-map", { ...scope, pair }),
  });
}

async function explain(scope, place, { signal, told, key }) {
  const again = button("Explain again", () => explain(scope, place, { signal, told }), { class: "quiet" });
  try {
    const started = await post("l1/explain", scope, { signal, headers: key && { "Idempotency-Key": key } });
    const job = await watch(started, place, { signal, doing: "Finding where they differ…" });
    if (job.status === "succeeded") fill(place, cards(job.result, scope, told));
    else place.append(again);
  } catch (error) {
    fill(place, errorNote(error), again);
  }
}
