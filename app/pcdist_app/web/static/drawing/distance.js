// The distance on its scale, and what it means in plain words.
import { badge, element, fill, warningNotes } from "./dom.js";
import { counted, duration, intervalEnds, percent, significant, valueOrRange } from "./numbers.js";

const GUARANTEES = { exact: "Exact", bounded: "Certain bounds", statistical: "Statistical" };
const VERDICTS = {
  within: ["Within", "good"],
  exceeds: ["Above", "bad"],
  undecided: ["Undecided against", "warning"],
};

export function pairHeading(names) {
  const side = (name) => element("span.named", {}, element(`span.side.${name}`, {}, name), " ", names[name]);
  return element("h1.pair", { tabindex: -1 }, side("p"), element("span.muted", {}, " against "), side("q"));
}

export function scopeNote({ variables, given }) {
  const parts = [variables && `in ${variables.join(", ")}`, given && `given ${JSON.stringify(given)}`].filter(
    Boolean,
  );
  return parts.length > 0 && element("p.muted", {}, `Only ${parts.join(", and ")}.`);
}

/** `show` may be called again and again. The scale stays, so that its interval moves smoothly. */
export function distanceCard(threshold = null) {
  const [figures, words, scale] = [element("div.figures"), element("div.words"), distanceScale(threshold)];
  function show(distance, { running = false } = {}) {
    const halved = { l1: distance.l1 / 2, lower: distance.lower / 2, upper: distance.upper / 2 };
    fill(
      figures,
      headline("L1 distance", valueOrRange(distance, 4)),
      headline("Total variation", valueOrRange(halved, 4)),
      element("div.row", {}, verdictBadge(distance, threshold), badge(GUARANTEES[distance.guarantee], "accent")),
    );
    scale.show(distance);
    fill(
      words,
      element("p", {}, guaranteeWords(distance, running), " ", meaningWords(halved)),
      distance.estimate && estimateNote(distance.estimate),
      !running && warningNotes(distance.warnings),
      !running && element("p.muted.small", {}, provenance(distance)),
    );
  }
  return { element: element("section.card", { "aria-label": "Distance" }, figures, scale.element, words), show };
}

export function headline(label, value) {
  return element("dl.headline", {}, element("dt", {}, label), element("dd", {}, value));
}

function verdictBadge({ verdict }, threshold) {
  if (!verdict) return null;
  const [words, tone] = VERDICTS[verdict];
  return badge(`${words} the threshold${threshold === null ? "" : ` of ${threshold}`}`, tone);
}

function distanceScale(threshold) {
  const [interval, estimate] = [element("span.interval"), element("span.estimate", { hidden: true })];
  const place = (mark, { lower, upper }) => {
    Object.assign(mark.style, { left: `${50 * lower}%`, width: `${50 * (upper - lower)}%` });
  };
  const limit = threshold !== null && element("span.threshold", { style: `left: ${50 * threshold}%` });
  const ticks = ["0 identical", "0.5", "1", "1.5", "no overlap 2"].map((tick) => element("span", {}, tick));
  const track = element("div.track", {}, interval, estimate, limit);
  const scale = element("div.scale", { role: "img" }, track, element("div.ticks", {}, ticks));
  function show(distance) {
    place(interval, distance);
    estimate.hidden = !distance.estimate;
    if (distance.estimate) place(estimate, distance.estimate);
    scale.ariaLabel = `${valueOrRange(distance, 4)} on a scale from 0, identical, to 2, no overlap`;
  }
  return { element: scale, show };
}

function guaranteeWords(distance, running) {
  if (distance.guarantee === "exact") return "This is exact, up to rounding.";
  const between = `between ${intervalEnds(distance).join(" and ")}`;
  const claim =
    distance.guarantee === "statistical"
      ? `With ${percent(distance.confidence, 8)} confidence, the true distance is ${between}.`
      : `The true distance is certainly ${between}.`;
  if (running) return `${claim} The interval is still closing.`;
  if (distance.converged) return claim;
  if (["within", "exceeds"].includes(distance.verdict)) return `${claim} That is enough to decide the threshold.`;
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

function estimateNote(estimate) {
  const range = `between ${intervalEnds(estimate).join(" and ")} with ${percent(estimate.confidence, 8)} confidence`;
  const source = `from ${counted(estimate.samples, "sample")} of each circuit`;
  const title = element("strong", {}, `Monte Carlo estimate: ${significant(estimate.l1)}`);
  return element("p.note.estimated", {}, title, `, ${range}, ${source}. It is the dot on the scale.`);
}

function provenance({ method, seconds, cached }) {
  const parts = [`Method: ${method}`, seconds && `${duration(seconds)} of computing`, cached && "from the cache"];
  return parts.filter(Boolean).join(" · ");
}
