// The regions that carry most of the difference, each as its conditions and its two masses.
import { bar, breakable, card, element } from "./dom.js";
import { percent, significant } from "./numbers.js";

const MOST_NAMED_LABELS = 6;

export function regionsCard({ regions, variables, explained_l1 }) {
  if (!regions.length) return card("Regions", "No region was found in which p and q differ.");
  const largest = Math.max(...regions.flatMap((region) => [region.p, region.q]));
  const item = (region) => {
    const masses = ["p", "q"].map((side) => [
      element("span", {}, side),
      bar(region[side] / largest, side),
      element("span", {}, percent(region[side])),
    ]);
    return element("li", {}, conditionList(region.event, variables), element("div.masses", {}, masses));
  };
  const hint = `Where the probabilities differ most. They alone put L1 at ${significant(explained_l1, 3, "floor")} or more.`;
  return card("Regions", hint, element("ol.regions", {}, regions.map(item)));
}

/** One box of an event. Each of `variables` has its name as `variable`, and its labels as `values`. */
export function conditionList(box, variables) {
  const conditions = variables
    .filter(({ variable }) => Object.hasOwn(box, variable))
    .map((each) => element("span.condition", {}, breakable(conditionWords(each, box[each.variable]))));
  return element("div.conditions", {}, conditions.length ? conditions : "everywhere");
}

function conditionWords({ variable, values }, condition) {
  if (Array.isArray(condition)) {
    if (condition.every((each) => typeof each !== "object")) return labelWords(variable, condition, values);
    return condition.map((each) => conditionWords({ variable, values }, each)).join(" or ");
  }
  if (typeof condition !== "object") return `${variable} = ${condition}`;
  const spelt = (end) => String(end).replace(/^-/, "−");
  const lower = condition.min ?? condition.above;
  const upper = condition.max ?? condition.below;
  if ((lower ?? upper) === undefined) return `any ${variable}`;
  if (upper === undefined) return `${variable} ${"min" in condition ? "≥" : ">"} ${spelt(lower)}`;
  const before = lower === undefined ? "" : `${spelt(lower)} ${"min" in condition ? "≤" : "<"} `;
  return `${before}${variable} ${"max" in condition ? "≤" : "<"} ${spelt(upper)}`;
}

/** It names the labels that are left out, if those are far fewer. */
function labelWords(variable, labels, all) {
  const chosen = new Set(labels);
  const others = all.filter((label) => !chosen.has(label));
  const [sign, named] = others.length && labels.length > 2 * others.length ? ["≠", others] : ["=", labels];
  const rest = named.length > MOST_NAMED_LABELS ? [`${named.length - MOST_NAMED_LABELS} more`] : [];
  return `${variable} ${sign} ${[...named.slice(0, MOST_NAMED_LABELS), ...rest].join(sign === "=" ? " or " : ", ")}`;
}
