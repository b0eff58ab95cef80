// The distance of two models on its scale, and what it means in plain words.
import { advice, badge, element, fill, headline, warningNotes } from "./dom.js";
import { confidenceWords, counted, duration, intervalEnds, significant, valueOrRange } from "./numbers.js";
import { distanceScale, verdictBadge } from "./scale.js";
import { verdictWords } from "./verdicts.js";

const GUARANTEES = { exact: "Exact", bounded: "Certain bounds", statistical: "Statistical" };

/** `show` may be called again and again. */
export function distanceCard(threshold) {
  const figures = element("div.figures");
  const words = element("div.words");
  const scale = distanceScale(threshold);
  function show(distance, { running = false } = {}) {
    const { estimate, noise } = distance;
    const best = estimate ?? distance;
    const halved = { l1: best.l1 / 2, lower: best.lower / 2, upper: best.upper / 2 };
    const guarantee = !estimate && badge(GUARANTEES[distance.guarantee], "accent");
    fill(
      figures,
      headline(estimate ? "L1 distance, by sampling" : "L1 distance", valueOrRange(best, 4)),
      estimate && headline("Certain bounds", valueOrRange(distance, 4)),
      noise && headline("Retraining noise", significant(noise.median)),
      !estimate && !noise && headline("Total variation", valueOrRange(halved, 4)),
      element("div.row", {}, verdictBadge(distance, threshold), guarantee),
    );
    const marks = {
      interval: { ...distance, words: estimate ? "certain bounds" : "distance" },
      estimate: estimate && { ...estimate, words: "estimate" },
      noise: noise && { ...noise, words: "retraining noise" },
    };
    scale.show(marks, valueOrRange(best, 4));
    const verdict = noise && distance.verdict === "exceeds" ? "learned" : distance.verdict;
    const judged = !running && verdict && verdictWords("models", verdict, distance, { threshold });
    fill(
      words,
      element("p", {}, guaranteeWords(distance, running), " ", !estimate && meaningWords(halved)),
      estimate && estimateNote(estimate, meaningWords(halved)),
      noise && element("p.note.plain", {}, noiseWords(distance)),
      judged && [element("p", {}, judged.found), advice(judged.step)],
      !running && warningNotes(distance.warnings),
      !running && element("p.muted.small", {}, provenance(distance)),
    );
  }
  return { element: element("section.card", { "aria-label": "Distance" }, figures, scale.element, words), show };
}

export function isDecided({ verdict }) {
  return ["within", "exceeds"].includes(verdict);
}

function guaranteeWords(distance, running) {
  if (distance.guarantee === "exact") return "This is exact, up to rounding.";
  const between = `between ${intervalEnds(distance).join(" and ")}`;
  const claim =
    distance.guarantee === "statistical"
      ? `With ${confidenceWords(distance.confidence)}, the true distance is ${between}.`
      : `The true distance is certainly ${between}.`;
  if (running) return `${claim} The ${distance.estimate ? "estimate" : "interval"} is still closing.`;
  if (distance.converged) return claim;
  if (distance.verdict_from_estimate)
    return `${claim} The threshold lies between the two, so the verdict rests on the estimate.`;
  if (isDecided(distance)) return `${claim} That is enough to decide the threshold.`;
  if (distance.estimate?.converged) return `${claim} Narrower bounds were not reached, so it was also sampled.`;
  return `${claim} The work stopped before the interval was as narrow as was asked for.`;
}

function meaningWords({ l1, lower, upper }) {
  if (upper === 0) return "p and q give every event the same probability.";
  const gap = "The largest gap between the probabilities that p and q give to one event is";
  const points = { lower: 100 * lower, upper: 100 * upper };
  const size =
    upper - lower <= l1 / 1000 ? significant(100 * l1) : `between ${intervalEnds(points).join(" and ")}`;
  return `${gap} ${size} percentage points.`;
}

function estimateNote(estimate, meaning) {
  const range = `between ${intervalEnds(estimate).join(" and ")} with ${confidenceWords(estimate.confidence)}`;
  const source = `from ${counted(estimate.samples, "sample")} of each circuit`;
  const title = element("strong", {}, `Monte Carlo estimate: ${significant(estimate.l1)}`);
  return element("p.note.estimated", {}, title, `, ${range}, ${source}. ${meaning}`);
}

function noiseWords({ lower, noise }) {
  const range = `${significant(noise.lower)} to ${significant(noise.upper)}`;
  const judged = lower > noise.upper ? "This one is above that." : "This one is not shown to be above that.";
  return `A learned model is compared here. Retraining alone, on random parts of the same rows, gives distances of ${range} nine times in ten. ${judged}`;
}

export function provenance({ method, seconds, cached }, lead = `Method: ${method}`) {
  const parts = [lead, seconds && `${duration(seconds)} of computing`, cached && "from the cache"];
  return parts.filter(Boolean).join(" · ");
}
