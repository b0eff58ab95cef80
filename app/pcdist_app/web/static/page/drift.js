// The result of a drift test: drawn like a comparison of two tables, and with what chance alone gives.
import { columnCards } from "../drawing/causes.js";
import { comparisonSummary } from "../drawing/comparison.js";
import { card, element } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { plot } from "../drawing/plot.js";
import { sourcesCard } from "../drawing/sources.js";

const HISTOGRAM_BINS = 60;

export function driftCards(result) {
  const findings = { ...result, change: changeOf(result), verdict: null };
  return [sourcesCard(findings, result.distance), columnCards(findings), noiseCard(result)];
}

export function driftSummary(result) {
  return comparisonSummary({ ...result.distance, change: changeOf(result), noise: result.noise });
}

function changeOf({ drifted }) {
  return drifted == null ? "undecided" : drifted ? "changed" : "unchanged";
}

function noiseCard({ distance, resplits, resplit_by, block_length }) {
  const distances = resplits.map((resplit) => resplit.l1);
  const end = 1.08 * Math.max(distance.l1, ...distances, 1e-6);
  const figure = (colours) => {
    const xbins = { start: 0, end, size: end / HISTOGRAM_BINS };
    const marker = { color: colours.muted };
    const line = { color: colours.accent, width: 3 };
    const label = {
      x: distance.l1,
      y: 1,
      yref: "paper",
      xanchor: distance.l1 > end / 2 ? "right" : "left",
      yanchor: "bottom",
      showarrow: false,
    };
    const layout = {
      xaxis: { range: [0, end], title: { text: "L1 distance" } },
      yaxis: { title: { text: "Re-splits" } },
      margin: { l: 8, r: 16, t: 26, b: 8 },
      bargap: 0.1,
      shapes: [{ type: "line", x0: distance.l1, x1: distance.l1, y0: 0, y1: 1, yref: "paper", line }],
      annotations: [{ ...label, text: "<b>p against q</b>", font: { color: colours.accent } }],
    };
    return { data: [{ type: "histogram", x: distances, xbins, marker, hoverinfo: "y" }], layout };
  };
  const unit = resplit_by === "blocks" ? `blocks of about ${block_length} rows` : resplit_by;
  const hint = `The distances that chance alone gives, in ${counted(resplits.length, "random re-split")} of the pooled ${unit}.`;
  return card("Noise", hint, element("div.resplits", {}, plot("A histogram of the re-splits' distances", figure)));
}
