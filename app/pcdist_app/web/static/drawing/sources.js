// What the rows of two tables say about their sources: changed or not, and how far.
import { provenance } from "./distance.js";
import { advice, element, headline, warningNotes } from "./dom.js";
import { confidenceWords, significant, valueOrRange } from "./numbers.js";
import { distanceScale, verdictBadge } from "./scale.js";
import { unitName, verdictWords } from "./verdicts.js";

const CHANGES = {
  changed: { words: "Changed", ofCircuit: "The circuit does not describe the rows", tone: "bad" },
  unchanged: { words: "No change found", ofCircuit: "The circuit describes the rows", tone: "good" },
  undecided: { words: "Too little data to tell", ofCircuit: "Too little data to tell", tone: "warning" },
};

export function changeName({ change, impossible }) {
  return CHANGES[change][impossible ? "ofCircuit" : "words"];
}

/**
 * `findings` has a comparison's fields. `size` is a Distance: between the sources, whose `upper` says nothing, or
 * for a drift test with a learner between its models.
 */
export function sourcesCard(findings, size, threshold) {
  const { change, verdict, p_value, noise, warnings } = findings;
  const { tone } = CHANGES[change];
  const { figures, marks, sentences } = (size.method === "rows" || size === findings ? sourcesSize : modelsSize)(
    size,
    findings,
  );
  const ofChange = verdictWords(findings.impossible ? "circuit" : "logs", change, findings);
  const ofSize = verdict && verdictWords("size", verdict, findings, { threshold });
  const scale = distanceScale(threshold);
  scale.show({ ...marks, noise: noise && { ...noise, words: "noise" } }, `About ${significant(size.l1)}`);
  const answer = element(
    `h2.answer.${change === "changed" && verdict === "within" ? "warning" : tone}`,
    {},
    changeName(findings),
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
      element("p", {}, [ofChange.found, ...sentences, ofSize?.found].filter(Boolean).join(" ")),
      advice((ofSize || ofChange).step),
      warningNotes(warnings),
      element("p.muted.small", {}, provenance(findings, unitsWords(findings))),
    ),
  );
}

function sourcesSize({ l1, lower, confidence }, { change, found, resplit_by }) {
  const least = significant(lower, 3, "floor");
  const most = found?.upper < 2 && significant(found.upper, 3, "ceil");
  return {
    figures: [
      lower > 0 && headline("L1 distance, at least", least),
      headline(lower > 0 ? "Best estimate" : "L1 distance, estimated", significant(l1)),
    ],
    marks: {
      interval: { lower, upper: found?.upper, words: found ? "the difference that was found" : "at least" },
      estimate: { lower: l1, upper: l1, words: "best estimate" },
    },
    sentences: [
      lower > 0 && `With ${confidenceWords(confidence)}, their sources are at least ${least} apart.`,
      lower === 0 &&
        change === "changed" &&
        `Its size is only an estimate: there are too few ${unitName(resplit_by)} to bound it.`,
      most && `They are at most ${most} apart, unless they also differ in a way that the tests miss.`,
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
  const things = block_length
    ? `blocks of about ${block_length.toLocaleString("en-US")} rows`
    : unitName(resplit_by);
  return units && `Compared ${units.map((count) => count.toLocaleString("en-US")).join(" and ")} ${things}`;
}
