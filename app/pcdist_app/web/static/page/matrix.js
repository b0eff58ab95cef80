// The distances of all pairs among several circuits, as a heat map and as a list.
import { namedTicks } from "../drawing/cells.js";
import { button, card, element, fill, inSteps, table, tableRow, warningNotes } from "../drawing/dom.js";
import { valueOrRange } from "../drawing/numbers.js";
import { plot, plotText } from "../drawing/plot.js";
import { isFinished, post } from "./api.js";
import { openJob, outcome } from "./controls.js";
import { nameOf } from "./names.js";

const CELL_WIDTH_FOR_TEXT = 60;

export async function matrixResult({ request }, area) {
  const { circuits, ...options } = request;
  const names = await Promise.all(circuits.map((id) => nameOf(id)));
  const { element: status, attempt } = outcome();
  const open = (row, column) => {
    attempt(async () => openJob(await post("l1/exact", { ...options, p: circuits[row], q: circuits[column] })));
  };
  let matrix;
  const heat = plot("A heat map of the distances. The list of pairs has the same numbers.", (colours, width) =>
    heatFigure(matrix, names, colours, width),
  );
  const hint = "From 0, identical, to 2, no overlap. A range holds the true distance with certainty.";
  const heatCard = card("L1 distance of each pair", hint, element("div.matrix", {}, heat));
  return (job) => {
    if (!(matrix = job.result)) return;
    if (area.hasChildNodes()) heat.draw();
    else fill(area, heatCard);
    if (isFinished(job)) area.append(...warningNotes(matrix.warnings), pairsCard(matrix, names, open, status));
  };
}

function entry({ l1, lower, upper }, row, column) {
  return { l1: l1[row][column], lower: lower[row][column], upper: upper[row][column] };
}

function heatFigure(matrix, names, colours, width) {
  const cells = (make) =>
    names.map((_, row) => names.map((_, column) => make(entry(matrix, row, column), row, column)));
  const heat = {
    type: "heatmap",
    // A pair of which nothing is known yet stays blank.
    z: cells(({ l1, lower, upper }) => (upper - lower < 2 ? l1 : null)),
    zmin: 0,
    zmax: Math.max(...matrix.l1.map((row) => Math.max(...row)), 1e-9),
    colorscale: [
      [0, colours.wash],
      [1, colours.accent],
    ],
    colorbar: { thickness: 10, outlinewidth: 0 },
    xgap: names.length < 40 ? 2 : 0,
    textfont: { size: 13 },
    ygap: names.length < 40 ? 2 : 0,
    text: cells((distance) => valueOrRange(distance)),
    texttemplate: width / (names.length + 2) > CELL_WIDTH_FOR_TEXT ? "%{text}" : "",
    hovertext: cells((distance, row, column) =>
      [plotText(names[row], 60), plotText(names[column], 60), `L1 ${valueOrRange(distance, 4)}`].join("<br>"),
    ),
    hoverinfo: "text",
  };
  const longest = width < 600 ? 15 : 30;
  const yaxis = { ...namedTicks(names, 25, { longest }), autorange: "reversed", showgrid: false };
  return { data: [heat], layout: { xaxis: namedTicks(names, width / 30, { longest }), yaxis } };
}

function pairsCard(matrix, names, open, status) {
  const pairs = names.flatMap((_, column) => names.slice(0, column).map((_, row) => [row, column]));
  pairs.sort((one, other) => entry(matrix, ...other).l1 - entry(matrix, ...one).l1);
  const body = element("tbody");
  const more = inSteps(body, pairs, 10, ([row, column]) => {
    const distance = [
      valueOrRange(entry(matrix, row, column), 4),
      element("span.muted.small", {}, matrix.verdicts?.[row][column]),
    ];
    const label = `Open ${names[row]} against ${names[column]}`;
    return tableRow(
      names[row],
      names[column],
      distance,
      button("Open", () => open(row, column), { class: "quiet", "aria-label": label }),
    );
  });
  const list = table(["p", "q", "L1", element("span.unseen", {}, "Action")], body);
  return card("Pairs", "The furthest apart come first.", status, element("div.list.pairs", {}, list), more);
}
