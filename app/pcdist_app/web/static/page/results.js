// The results of the jobs that make a circuit or a few figures. Each function gives the cards of one kind.
import { card, element, facts, longTable, warningNotes } from "../drawing/dom.js";
import { confidenceWords, counted, digitsFor, percent, significant } from "../drawing/numbers.js";
import { conditionList } from "../drawing/regions.js";
import { link } from "./controls.js";

const QUANTITIES = {
  kl: "KL(p‖q)",
  reverse_kl: "KL(q‖p)",
  jensen_shannon: "Jensen–Shannon divergence",
  hellinger: "Hellinger distance",
  bhattacharyya_coefficient: "Bhattacharyya coefficient",
  squared_l2: "Squared L2 distance",
  entropy_p: "Entropy of p",
  entropy_q: "Entropy of q",
  cross_entropy: "Cross-entropy of q under p",
  reverse_cross_entropy: "Cross-entropy of p under q",
};
const MOST_OUTPUTS = 20;

/** JSON has no infinity, so it comes as text. */
function figure(value, digits = 4, rounding = undefined) {
  return value == null ? null : significant(Number(value), digits, rounding);
}

export function quantityWords({ value, guarantee }) {
  return `${guarantee === "exact" ? "" : "≈ "}${figure(value)}`;
}

export function divergences({ samples, confidence, warnings, ...quantities }) {
  const cells = ([name, label]) => {
    const { lower, upper, guarantee } = quantities[name];
    const digits = digitsFor(Math.max(Math.abs(lower), Math.abs(upper)), upper - lower);
    const range = `${figure(lower, digits, "floor")} to ${figure(upper, digits, "ceil")}`;
    const holds = { exact: "exact", statistical: range, asymptotic: `${range}, only as samples grow` }[guarantee];
    return [label, element("span.number", {}, quantityWords(quantities[name])), holds];
  };
  const sampled = samples
    ? ` Intervals have ${confidenceWords(confidence)}, from ${counted(samples, "sample")}.`
    : "";
  const list = longTable(["Quantity", "Value", "Interval"], Object.entries(QUANTITIES), 10, cells);
  return card("Divergences", `Logarithms are natural.${sampled}`, list, warningNotes(warnings));
}

export function higherDensity({ boxes, p_mass, q_mass, l1, variables }) {
  const named = variables.map(({ name, labels }) => ({ variable: name, values: labels ?? [] }));
  const figures = facts([
    ["Probability under p", percent(p_mass, 4)],
    ["Probability under q", percent(q_mass, 4)],
    ["L1 distance", figure(l1)],
    ["Boxes", boxes.length.toLocaleString("en-US")],
  ]);
  const list = longTable(["Box", "Conditions"], boxes, 10, (box, at) => [`${at + 1}`, conditionList(box, named)]);
  return card("Where p exceeds q", "The event on which the two disagree most.", figures, boxes.length > 0 && list);
}

export function supportUnion({ variables, boxes, log_volume, bounds }) {
  const figures = facts([
    ["Variables", variables.length.toLocaleString("en-US")],
    ["Boxes", boxes.toLocaleString("en-US")],
    ["Log of the volume", figure(log_volume)],
  ]);
  const cells = ([name, ends]) => [name, figure(ends[0], 6, "floor"), figure(ends[1], 6, "ceil")];
  const ranges = Object.entries(bounds);
  const list = ranges.length > 0 && longTable(["Variable", "From", "To"], ranges, 10, cells);
  return card("Union of supports", "Where p or q has mass.", figures, list);
}

function newCircuit({ circuit, warnings }, hint, entries = []) {
  const open = element("p", {}, link(`circuits/${circuit}`, "Open the circuit"));
  return card("A new circuit", hint, entries.length > 0 && facts(entries), warningNotes(warnings), open);
}

export function learned(result, { request }) {
  const { train, validation, test } = result.log_likelihood;
  return newCircuit(result, "Mean log-likelihoods, in nats per row. Higher is better.", [
    ["Learner", request?.learner?.kind],
    ["On the rows", figure(train)],
    ["On validation rows", figure(validation)],
    ["On test rows", figure(test)],
  ]);
}

export function refitted(result) {
  const { rows, unexplained_rows, log_likelihoods } = result;
  return newCircuit(
    result,
    "The same structure with new parameters. Log-likelihoods are means, in nats per row.",
    [
      ["Rows", rows.toLocaleString("en-US")],
      ["Left out as impossible", unexplained_rows.toLocaleString("en-US")],
      ["Log-likelihood before", figure(log_likelihoods[0])],
      ["Log-likelihood after", figure(log_likelihoods.at(-1))],
      ["Iterations", `${log_likelihoods.length - 1}`],
    ],
  );
}

export function product(result) {
  return newCircuit(result, "p × q is this circuit times a constant.", [
    ["Constant", figure(result.constant)],
    ["Its logarithm", figure(result.log_constant)],
  ]);
}

export function shallow(result) {
  return newCircuit(result, "The same distribution, as one sum of products.");
}

export function predictions({ predictions: rows, warnings }) {
  const outputs = rows.find(Boolean) ?? [0];
  const shown = [...outputs.keys()].slice(0, MOST_OUTPUTS);
  const cells = (scores, at) => [
    `${at + 1}`,
    ...shown.map((output) => (scores ? figure(scores[output]) : "impossible row")),
  ];
  const cut = outputs.length > MOST_OUTPUTS ? ` These are the first ${MOST_OUTPUTS} of ${outputs.length}.` : "";
  const list = longTable(["Row", ...shown.map((output) => `Output ${output + 1}`)], rows, 20, cells);
  return card(
    "Expected predictions",
    `For each row, the expected score of each output.${cut}`,
    list,
    warningNotes(warnings),
  );
}
