// What the rows of two tables say about their sources: changed or not, and how far.
import { provenance } from "./distance.js";
import { element, headline, warningNotes } from "./dom.js";
import { confidenceWords, significant, valueOrRange } from "./numbers.js";
import { distanceScale, verdictBadge } from "./scale.js";

export const CHANGES = {
  changed: { words: "Changed", tone: "bad" },
  unchanged: { words: "No change found", tone: "good" },
  undecided: { words: "Too little data to tell", tone: "warning" },
};

/**
 * `findings` has a comparison's fields. `size` is a Distance: between the sources, whose `upper` says nothing, or
 * for a drift test with a learner between its models.
 */
export function sourcesCard(findings, size, threshold) {
  const { change, verdict, p_value, noise, warnings } = findings;
  const { words, tone } = CHANGES[change];
  const { figures, marks, sentences } = (size.method === "rows" ? sourcesSize : modelsSize)(size, findings);
  const scale = distanceScale(threshold);
  scale.show({ ...marks, noise: noise && { ...noise, words: "noise" } }, `About ${significant(size.l1)}`);
  const answer = element(
    `h2.answer.${change === "changed" && verdict === "within" ? "warning" : tone}`,
    {},
    words,
  );
  return element(
    "section.card",
    { "aria-label": "Answer" },
    element("div.row.spread", {}, answer, verdictBadge(findings, threshold)),
    element(
      "div.figures",
      {},
      figures,
      noise && headline("Noise", significant(noise.median)),
      change !== "undecided" && headline("p-value", significant(p_value, 2)),
    ),
    scale.element,
    element(
      "div.words",
      {},
      element("p", {}, [changeWords(findings), ...sentences].filter(Boolean).join(" ")),
      warningNotes(warnings),
      element("p.muted.small", {}, provenance(findings, unitsWords(findings))),
    ),
  );
}

function changeWords({ change, resplit_by }) {
  if (change === "changed") return "The tables differ by more than chance explains.";
  if (change === "unchanged") return "The tables differ no more than two samples of one source do.";
  return `With so few ${resplit_by}, the test could not have found a change. This does not say that there is none.`;
}

function sourcesSize({ l1, lower, confidence }, { change, found }) {
  const least = significant(lower, 3, "floor");
  const most = found?.upper < 2 && significant(found.upper, 3, "ceil");
  return {
    figures: [headline("L1 distance, at least", least), headline("Best estimate", significant(l1))],
    marks: {
      interval: { lower, upper: found?.upper, words: found ? "the difference that was found" : "at least" },
      estimate: { lower: l1, upper: l1, words: "best estimate" },
    },
    sentences: [
      lower > 0 && `With ${confidenceWords(confidence)}, their sources are at least ${least} apart.`,
      lower === 0 &&
        change === "changed" &&
        "The change is too small for these rows to put a floor under its size.",
      most && `The difference that could be found is at most ${most}.`,
      change === "unchanged" && "No number of rows rules out a subtler one.",
    ],
  };
}

function modelsSize(distance, { noise }) {
  const range = `${significant(noise.lower)} to ${significant(noise.upper)}`;
  return {
    figures: headline("L1 distance of the models", valueOrRange(distance)),
    marks: { interval: { ...distance, words: "distance of the models" } },
    sentences: [`Retraining alone gives the learner's models distances of ${range} nine times in ten.`],
  };
}

function unitsWords({ units, resplit_by, block_length }) {
  const things = block_length ? `blocks of about ${block_length.toLocaleString("en-US")} rows` : resplit_by;
  return units && `Compared ${units.map((count) => count.toLocaleString("en-US")).join(" and ")} ${things}`;
}
