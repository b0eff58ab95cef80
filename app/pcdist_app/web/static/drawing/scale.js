// The scale from 0 to 2, and the verdict against a threshold.
import { badge, element, fill } from "./dom.js";

export const VERDICTS = {
  within: { words: "Within", result: "Passed", tone: "good" },
  exceeds: { words: "Above", result: "Failed", tone: "bad" },
  undecided: { words: "Undecided against", result: "Undecided", tone: "warning" },
};
const SCALE_TICKS = ["0 identical", "0.5", "1", "1.5", "no overlap 2"];

export function verdictBadge({ verdict, verdict_from_estimate }, threshold) {
  if (!verdict) return null;
  const { words, tone } = VERDICTS[verdict];
  const number = threshold == null ? "" : ` of ${threshold}`;
  const basis = verdict_from_estimate ? ", by sampling" : "";
  return badge(`${words} the threshold${number}${basis}`, tone);
}

/** For a verdict that may rest on more than a threshold. */
export function passBadge({ verdict }) {
  return verdict && badge(VERDICTS[verdict].result, VERDICTS[verdict].tone);
}

/** What the marks of a drawing mean, from `[class, words]` pairs. */
export function legend(entries) {
  const entry = ([mark, words]) => element("span", {}, element(`i.key-${mark}`), words);
  return element("div.legend", { "aria-hidden": "true" }, entries.filter(Boolean).map(entry));
}

/**
 * `show` takes the marks `noise`, `interval` and `estimate`, each `{ lower, upper, words }` or absent. An interval
 * without an `upper` fades out. The marks stay in place, so that they move smoothly.
 */
export function distanceScale(threshold) {
  const marks = ["noise", "interval", "estimate"].map((name) => [name, element(`span.${name}`)]);
  const limit = threshold != null && element("span.threshold", { style: `left: ${50 * threshold}%` });
  const track = element(
    "div.track",
    {},
    marks.map(([, mark]) => mark),
    limit,
  );
  const ticks = element(
    "div.ticks",
    {},
    SCALE_TICKS.map((tick) => element("span", {}, tick)),
  );
  const key = element("div");
  const scale = element("div.scale", { role: "img" }, track, ticks, key);
  function show(spans, label) {
    for (const [name, mark] of marks) {
      mark.hidden = !spans[name];
      const { lower = 0, upper } = spans[name] ?? {};
      mark.classList.toggle("open", upper === undefined);
      Object.assign(mark.style, { left: `${50 * lower}%`, width: `${50 * ((upper ?? 2) - lower)}%` });
    }
    const entries = [
      ...["interval", "estimate", "noise"].map((name) => spans[name] && [name, spans[name].words]),
      limit && ["threshold", "threshold"],
    ].filter(Boolean);
    fill(key, entries.length > 1 && legend(entries));
    scale.ariaLabel = `${label} on a scale from 0, identical, to 2, no overlap`;
  }
  return { element: scale, show };
}
