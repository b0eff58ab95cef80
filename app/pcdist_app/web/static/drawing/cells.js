// The cells of a PlotAxis, in words and on an axis: first its bins, then its values.
import { digitsFor, significant } from "./numbers.js";
import { plotText, shortNames } from "./plot.js";

const LONGEST_TICK = 16;

export function binCount(axis) {
  return Math.max(axis.edges.length - 1, 0);
}

function edgeNames({ edges, kind }) {
  const size = Math.max(Math.abs(edges[0]), Math.abs(edges.at(-1)));
  const digits = kind === "integer" ? 17 : digitsFor(size, edges[1] - edges[0]);
  // An edge that should be 0 can come as 1e-17.
  return edges.map((edge) => significant(Math.abs(edge) < 1e-14 * size ? 0 : edge, digits));
}

/** For hover text, safe for plotly. */
export function cellNames(axis) {
  const edges = edgeNames(axis);
  const name = plotText(axis.variable, 40);
  const bins = edges.slice(1).map((end, at) => `${edges[at]} ≤ ${name} &lt; ${end}`);
  return [...bins, ...axis.values.map((value) => `${name} = ${plotText(value)}`)];
}

/** At most `most` ticks for names at first, first + step, … As categories, plotly would merge or parse some. */
export function namedTicks(names, most, { first = 0, step = 1, longest = LONGEST_TICK } = {}) {
  const kept = [...names.keys()].filter((at) => at % Math.ceil(names.length / most) === 0);
  return {
    tickvals: kept.map((at) => first + step * at),
    ticktext: shortNames(
      kept.map((at) => names[at]),
      longest,
    ).map((name) => plotText(name)),
  };
}

/** The cells' borders on a heat map, and the ticks there. Values have no width, so they follow the bins. */
export function cellBorders(axis, mostTicks) {
  if (!axis.values.length) return { borders: axis.edges, ticks: {} };
  const bins = binCount(axis);
  const spelt = axis.values.map((value) => (axis.kind === "continuous" ? `= ${significant(value, 6)}` : value));
  const step = Math.max(bins / Math.max(spelt.length, 8), 1);
  const end = bins + step * spelt.length;
  const ofBins = namedTicks(edgeNames(axis).slice(0, -Math.ceil(bins / 8) - 1), 4);
  const ofValues = namedTicks(spelt, Math.ceil((mostTicks * (end - bins)) / end), {
    first: bins + step / 2,
    step,
  });
  return {
    borders: [...Array(bins).keys(), ...spelt.map((_, at) => bins + step * at), end],
    ticks: {
      tickvals: [...ofBins.tickvals, ...ofValues.tickvals],
      ticktext: [...ofBins.ticktext, ...ofValues.ticktext],
    },
  };
}
