// One variable's masses under p and under q, overlaid.
import { binCount, cellNames, namedTicks } from "./cells.js";
import { bar, breakable, card, element, inSteps, sideMark } from "./dom.js";
import { percent, valueOrRange } from "./numbers.js";
import { plot, plotText } from "./plot.js";

const SIDES = ["p", "q"];
const MOST_BARS = 20;

/** Unless `measured`, the figures come without their distances. `empty` has the side on which a column has no value. */
export function marginalsCard(variables, measured, empty = {}) {
  const grid = element("div.marginals");
  const hint = ["The probability of each range or value under ", sideMark("p"), " and ", sideMark("q")];
  return card(
    "Marginals",
    hint,
    grid,
    inSteps(grid, variables, 6, (each) =>
      Object.hasOwn(empty, each.variable) ? emptyFigure(each.variable, empty) : marginalFigure(each, measured),
    ),
  );
}

/** A model has a curve even for such a column, which no row bears out. */
function emptyFigure(name, empty) {
  const words = `This column has no value in ${empty[name]}, so there is no curve to compare.`;
  return element(
    "figure",
    {},
    element("figcaption", {}, element("strong", {}, breakable(name))),
    element("p.note.warning", {}, words),
  );
}

function marginalFigure(whole, measured) {
  const marginal = withFewBars(whole);
  const notes = [
    marginal !== whole && `the ${MOST_BARS} of ${whole.values.length} labels that differ most`,
    measured && `L1 ${valueOrRange(whole)}`,
  ];
  const caption = [
    element("strong", {}, breakable(whole.variable)),
    element("span.muted", {}, notes.filter(Boolean).join(", ")),
  ];
  return element("figure", {}, element("figcaption", {}, caption), massesPlot(marginal));
}

/** If `titled`, the variable's name stands under a number line. */
export function massesPlot(marginal, titled = false) {
  if (marginal.kind === "symbolic") return labelBars(marginal);
  const onNumberLine = marginal.kind === "continuous" || binCount(marginal) > 0;
  return plot(`${marginal.variable} under p and under q`, (colours, width) => {
    const figure = (onNumberLine ? outlines : bars)(marginal, colours, width);
    if (titled)
      figure.layout.xaxis.title = { text: plotText(marginal.variable, Math.floor(width / 8)), standoff: 8 };
    return figure;
  });
}

/** As text beside bars, since an axis would cut long labels short and skip some. */
function labelBars({ values, ...masses }) {
  const largest = Math.max(...masses.p, ...masses.q, 1e-9);
  const row = (label, at) => {
    const pair = SIDES.map((side) => [
      element("span.unseen", {}, side),
      bar(masses[side][at] / largest, side),
      element("span", {}, percent(masses[side][at])),
    ]);
    return [element("dt", {}, breakable(label)), element("dd.masses", {}, pair)];
  };
  return element("dl.labels", {}, values.map(row));
}

function withFewBars(marginal) {
  const { kind, values, p, q } = marginal;
  if (kind !== "symbolic" || values.length <= MOST_BARS) return marginal;
  const gap = (at) => Math.abs(p[at] - q[at]);
  const kept = [...values.keys()].sort((one, other) => gap(other) - gap(one)).slice(0, MOST_BARS);
  const pick = (list) => kept.map((at) => list[at]);
  return { ...marginal, values: pick(values), p: pick(p), q: pick(q) };
}

function massTexts(marginal) {
  return cellNames(marginal).map(
    (name, at) => `${name}<br>p: ${percent(marginal.p[at])}<br>q: ${percent(marginal.q[at])}`,
  );
}

function massLayout(xaxis) {
  return { xaxis, yaxis: { tickformat: "~%", rangemode: "tozero", nticks: 5 }, hovermode: "x", bargap: 0.3 };
}

function bars(marginal, colours, width) {
  const data = SIDES.map((side) => ({
    type: "bar",
    y: marginal[side],
    marker: { color: colours[side] },
    hovertext: massTexts(marginal),
    hoverinfo: side === "p" ? "text" : "skip",
  }));
  return { data, layout: massLayout(namedTicks(marginal.values, width / 24)) };
}

/** Bins as filled steps, and point masses as pins. */
function outlines(marginal, colours) {
  const { edges, values } = marginal;
  const bins = binCount(marginal);
  const steps = SIDES.map((side) => ({
    x: edges.flatMap((edge) => [edge, edge]),
    y: [0, ...marginal[side].slice(0, bins).flatMap((mass) => [mass, mass]), 0],
    mode: "lines",
    line: { color: colours[side], width: 1.5 },
    fill: "tozeroy",
    fillcolor: `${colours[side]}30`,
    hoverinfo: "skip",
  }));
  const pins = SIDES.map((side) => {
    const y = marginal[side].slice(bins);
    const marker = { color: colours[side], size: 8, symbol: side === "p" ? "circle" : "diamond" };
    const stem = { array: y.map(() => 0), arrayminus: y, color: colours[side], thickness: 1, width: 0 };
    return { x: values, y, mode: "markers", marker, error_y: stem, hoverinfo: "skip" };
  });
  const hoverTargets = {
    x: [...edges.slice(1).map((end, at) => (edges[at] + end) / 2), ...values],
    y: marginal.p.map((mass, at) => Math.max(mass, marginal.q[at])),
    mode: "markers",
    opacity: 0,
    hovertext: massTexts(marginal),
    hoverinfo: "text",
  };
  const data = [...(bins ? steps : []), ...(values.length ? pins : []), hoverTargets];
  return { data, layout: { ...massLayout({}), hovermode: "closest", hoverdistance: -1 } };
}
