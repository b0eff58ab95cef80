// What changed between two tables, each cause with its plot, and the columns that were not compared.
import { card, element, inSteps, longTable, sideMark } from "./dom.js";
import { mapPlot } from "./map.js";
import { massesPlot } from "./marginals.js";
import { significant } from "./numbers.js";

export function columnCards({ change, causes = [], left_out = {} }) {
  const unnamed = change === "changed" && card("What changed", "The test names no single cause.");
  return [causes.length ? causesCard("What changed", causes) : unnamed, leftOutCard(left_out)];
}

export function causesCard(title, causes) {
  const list = element("ol.causes");
  const hint = [
    "The strongest first. Each plot shows the share of the rows of ",
    sideMark("p"),
    " and ",
    sideMark("q"),
  ];
  return card(title, hint, list, inSteps(list, causes, 4, causeItem));
}

function causeItem({ text, p_value, rows, side, plot: shares }) {
  const axes = shares.axes.map(({ title, edges, labels }) => ({
    variable: title,
    kind: labels ? "symbolic" : "continuous",
    edges: edges ?? [],
    values: labels ?? [],
  }));
  const key = axes.length === 2 && " · blue where p has more rows, orange where q has more";
  const caption = [
    element("strong", {}, text),
    element("span.muted.small", {}, `p-value ${significant(p_value, 2)}`, key),
    stretchNote(rows, side && ` of ${side}`),
  ];
  const drawn = axes.length === 2 ? mapPlot(causeMap(axes, shares)) : massesPlot({ ...axes[0], ...shares }, true);
  return element("li", {}, element("figure", {}, element("figcaption", {}, caption), drawn));
}

/** The shares come in one list, in which the second axis runs fastest. */
function causeMap([x, y], { p, q }) {
  const rows = y.values.length || y.edges.length - 1;
  const grid = (shares) => Array.from({ length: rows }, (_, row) => shares.filter((_, at) => at % rows === row));
  return { x, y, p: grid(p), q: grid(q), difference: grid(p.map((share, at) => share - q[at])) };
}

/** Where in the log a cause lies. Rows count from 0, as in the cause's own text. */
export function stretchNote(rows, more) {
  const [first, last] = rows ? [rows.first, rows.last].map((row) => row.toLocaleString("en-US")) : [];
  return rows && element("span.muted.small", {}, `Rows ${first} to ${last}`, more, " (counted from 0)");
}

export function leftOutCard(left_out) {
  const reasons = Object.entries(left_out);
  const hint = "These columns were not compared.";
  return (
    reasons.length > 0 &&
    card(
      "Left out",
      hint,
      longTable(["Column", "Because"], reasons, 8, (cells) => cells),
    )
  );
}
