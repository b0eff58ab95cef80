// Whether an outcome is better or worse under the same conditions.
import { provenance } from "./distance.js";
import { advice, badge, element, headline, warningNotes } from "./dom.js";
import { confidenceWords, percent, significant } from "./numbers.js";
import { VERDICTS } from "./scale.js";
import { verdictWords } from "./verdicts.js";

const DIRECTIONS = {
  better: { words: "is better", tone: "good" },
  worse: { words: "is worse", tone: "bad" },
  unclear: { words: "shows no clear change overall", tone: "plain" },
};
const MOST_NAMED_CONDITIONS = 6;

export function outcomeCard(comparison) {
  const { outcome, verdict, causes, confidence, warnings } = comparison;
  const { variable, label, before, after, change, lower, upper, uncovered, conditions } = outcome;
  const level = (value) => (label == null ? significant(value) : percent(value));
  const margin = gapWords(outcome, outcome.margin).replace("+", "");
  const judged = { within: "Not worse by", exceeds: "Worse by", undecided: "Perhaps worse by" }[verdict];
  const said = verdict && verdictWords("outcome", verdict, comparison, { margin });
  const rest =
    conditions.length > MOST_NAMED_CONDITIONS ? [`${conditions.length - MOST_NAMED_CONDITIONS} more`] : [];
  const alike = [...conditions.slice(0, MOST_NAMED_CONDITIONS), ...rest].join(", ");
  const sentences = [
    label == null ? `These are means of ${variable}` : `These are the shares with ${variable} = ${label}`,
    `, and ${outcome.better}er is better. `,
    alike && `They are taken under the same conditions (${alike}), so another mix of those is no change. `,
    lower != null &&
      `With ${confidenceWords(confidence ?? 0.95)}, the change is from ${gapWords(outcome, lower, "floor")} to ${gapWords(outcome, upper, "ceil")}. `,
    uncovered > 0 && `${percent(uncovered)} of q is left out, since p never saw its conditions.`,
  ];
  const answer = element(
    `h2.answer.${verdict === "exceeds" ? "bad" : DIRECTIONS[outcome.direction].tone}`,
    {},
    directionWords(outcome),
  );
  return element(
    "section.card",
    { "aria-label": "Answer" },
    element(
      "div.row.spread",
      {},
      answer,
      verdict &&
        badge(
          `${judged} more than ${margin}${verdict === "exceeds" && causes.length ? ", overall or in a part" : ""}`,
          VERDICTS[verdict].tone,
        ),
    ),
    change != null &&
      element(
        "div.figures",
        {},
        headline("Change", gapWords(outcome, change)),
        headline("In p", level(before)),
        headline("In q", level(after)),
      ),
    element(
      "div.words",
      {},
      element("p", {}, sentences),
      said && [element("p", {}, said.found), advice(said.step)],
      warningNotes(warnings),
      element("p.muted.small", {}, provenance(comparison)),
    ),
  );
}

export function outcomeSummary(outcome) {
  return directionWords(outcome) + (outcome.change == null ? "" : ` (${gapWords(outcome, outcome.change)})`);
}

function directionWords({ variable, direction, change }) {
  return `${variable} ${change == null ? "cannot be compared" : DIRECTIONS[direction].words}`;
}

/** A change of a share is in percentage points. */
function gapWords({ label }, gap, rounding) {
  return (
    (gap > 0 ? "+" : "") +
    (label == null ? significant(gap, 3, rounding) : `${significant(100 * gap, 2, rounding)} points`)
  );
}
