// The answer of a comparison, in the form that suits it: about an outcome, two sources, or two models.
import { columnCards } from "./causes.js";
import { distanceCard } from "./distance.js";
import { card, element, longTable } from "./dom.js";
import { counted, percent, significant, valueOrRange } from "./numbers.js";
import { outcomeCard, outcomeSummary } from "./outcome.js";
import { passBadge } from "./scale.js";
import { changeName, sourcesCard } from "./sources.js";

const MOST_NAMED_ROWS = 10;

export function comparisonCards(comparison, threshold) {
  const { by, groups, impossible } = comparison;
  const worst =
    groups &&
    `Each ${by} is compared on its own. This answer is for the worst: ${by} = ${worstFirst(groups)[0][0]}.`;
  return [
    worst && element("p.muted", {}, worst),
    answerCard(comparison, threshold),
    groups && groupsCard(by, groups),
    impossible?.count > 0 && impossibleCard(impossible),
    columnCards(comparison),
  ];
}

function answerCard(comparison, threshold) {
  if (comparison.outcome) return outcomeCard(comparison);
  if (comparison.found) return sourcesCard(comparison, comparison, threshold);
  const between = distanceCard(threshold);
  between.show(comparison);
  return between.element;
}

/** In a few words, for a list. */
export function comparisonSummary(result) {
  const { outcome, only_in, method, estimate, noise, lower, found } = result;
  if (only_in) return `Only in ${only_in}`;
  if (outcome) return outcomeSummary(outcome);
  const isOnRows = found || method === "rows";
  const size = isOnRows
    ? lower > 0 && `L1 at least ${significant(lower, 3, "floor")}`
    : `L1 ${valueOrRange(estimate ?? result)}${estimate ? " by sampling" : ""}`;
  const retraining = !isOnRows && noise && `noise ${significant(noise.median)}`;
  return [result.change && changeName(result), size, retraining].filter(Boolean).join(", ");
}

/** They come in this order, but JavaScript sorts keys that are numbers. */
function worstFirst(groups) {
  const gravity = ({ verdict }) => ["within", "undecided", "exceeds"].indexOf(verdict);
  const loss = ({ outcome, lower }) => (outcome ? outcome.change * (outcome.better === "high" ? -1 : 1) : lower);
  const entries = Object.entries(groups);
  if (!entries.some(([label]) => /^\d+$/.test(label))) return entries;
  return entries.sort(([, one], [, other]) => gravity(other) - gravity(one) || loss(other) - loss(one));
}

function groupsCard(by, groups) {
  const cells = ([label, group]) => [label, comparisonSummary(group), passBadge(group)];
  return card(
    `Each ${by}`,
    "The worst first.",
    longTable([by, "Found", "Verdict"], worstFirst(groups), 10, cells),
  );
}

function impossibleCard({ share, count, rows, columns }) {
  const first = rows.slice(0, MOST_NAMED_ROWS);
  const words = `The circuit gives probability 0 to ${counted(count, "row")}, which is ${percent(share)} of all. Counted from 0, they begin with ${first.join(", ")}.`;
  const blamed = Object.entries(columns).sort(([, one], [, other]) => other - one);
  const list =
    blamed.length > 0 &&
    longTable(["Column at fault", "Share of all rows"], blamed, 8, ([name, part]) => [name, percent(part)]);
  return card("Impossible rows", null, element("p", {}, words), list);
}
