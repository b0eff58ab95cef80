// One variable's masses under p and under q, overlaid.
import { binCount, cellNames, namedTicks } from "./cells.js";
import { card, element, inSteps } from "./dom.js";
import { percent, valueOrRange } from "./numbers.js";
import { plot } from "./plot.js";

const SIDES = ["p", "q"];
const MOST_BARS = 20;

export function marginalsCard(variables) {
  const grid = element("div.marginals");
  const key = SIDES.map((side) => element(`span.side.${side}`, {}, side));
  const hint = ["The probability of each range or value under ", key[0], " and ", key[1]];
  return card("Marginals", hint, grid, inSteps(grid, variables, 6, marginalFigure));
}

function marginalFigure(whole) {
  const marginal = withFewBars(whole);
  const cut = marginal !== whole && `the ${MOST_BARS} of ${whole.values.length} labels that differ most, `;
  const label = `${whole.variable} under p and under q. The L1 distance of the two is ${valueOrRange(whole)}.`;
  const onNumberLine = marginal.kind === "continuous" || binCount(marginal) > 0;
  const caption = [
    element("strong", {}, whole.variable),
    element("span.muted", {}, cut, `L1 ${valueOrRange(whole)}`),
  ];
  const figure = (colours, width) => (onNumberLine ? outlines : bars)(marginal, colours, width);
  return element("figure", {}, element("figcaption", {}, caption), plot(label, figure));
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
  // Many ticks are turned upright, where there is less room for them.
  const ticks = namedTicks(marginal.values, width / 14, marginal.values.length > 5 ? { longest: 12 } : {});
  return { data, layout: massLayout(ticks) };
}

/** Bins as filled steps, and point masses as pins. */
function outlines(marginal, colours) {
  const [{ edges, values }, bins] = [marginal, binCount(marginal)];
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
