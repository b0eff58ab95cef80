// The distances of all pairs among several circuits, as a heat map and as a list.
import { namedTicks } from "../drawing/cells.js";
import { badge, button, card, element, fill, longTable, warningNotes } from "../drawing/dom.js";
import { valueOrRange } from "../drawing/numbers.js";
import { plot, plotText } from "../drawing/plot.js";
import { legend, verdictBadge, VERDICTS } from "../drawing/scale.js";
import { isFinished, post } from "./api.js";
import { openJob, outcome } from "./controls.js";
import { distinctNames, uploadId } from "./names.js";

const CELL_WIDTH_FOR_TEXT = 60;
const SYMBOLS = { exceeds: "triangle-up", undecided: "diamond" };

export function matrixResult({ request, files: inputs }, area) {
  const { circuits, ...options } = request ?? {};
  const { element: status, attempt } = outcome();
  const hint = element("span");
  let matrix, files, names;
  const open = (...pair) =>
    attempt(async () => {
      const [p, q] = await Promise.all(pair.map((at) => uploadId(files[at])));
      openJob(await post("l1/exact", { ...options, p, q }));
    });
  const heat = plot("A heat map of the distances. The list of pairs has the same numbers.", (colours, width) =>
    heatFigure(matrix, names, colours, width),
  );
  return (job) => {
    if (!job.result) return;
    matrix = { ...job.result, threshold: options.threshold };
    fill(
      hint,
      "From 0, identical, to 2, no overlap. A range holds the true distance with certainty",
      matrix.estimate_lower ? ", but one after ≈ is by sampling, with 99.9999999% confidence." : ".",
    );
    if (area.hasChildNodes()) heat.draw();
    else {
      files = matrix.circuits.map((id, at) => inputs[`circuits[${at}]`] ?? { id });
      names = distinctNames(files);
      const limit = `the threshold${options.threshold == null ? "" : ` of ${options.threshold}`}`;
      const key =
        matrix.verdicts &&
        legend([
          ["above", `above ${limit}`],
          ["open", "undecided"],
        ]);
      fill(area, card("L1 distance of each pair", hint, key, element("div.matrix", {}, heat)));
    }
    if (isFinished(job))
      area.append(...warningNotes(matrix.warnings), pairsCard(matrix, names, request && open, status));
  };
}

/** One pair, with the fields of a Distance. */
function entry(matrix, row, column) {
  const cell = (name) => matrix[name]?.[row][column];
  const [l1, lower, upper, verdict] = ["l1", "lower", "upper", "verdicts"].map(cell);
  const [least, most] = ["estimate_lower", "estimate_upper"].map(cell);
  const estimate = (least > lower || most < upper) && { l1, lower: least, upper: most };
  const isInside = lower <= matrix.threshold && matrix.threshold < upper;
  return {
    l1,
    lower,
    upper,
    estimate,
    verdict,
    verdict_from_estimate: estimate && verdict !== "undecided" && isInside,
  };
}

function entryWords(distance, digits) {
  return distance.estimate ? `≈ ${valueOrRange(distance.estimate, digits)}` : valueOrRange(distance, digits);
}

function certainWords(distance) {
  return distance.estimate && `certainly ${valueOrRange(distance)}`;
}

function briefVerdict({ verdict, verdict_from_estimate }) {
  if (!verdict) return null;
  const words = verdict === "exceeds" ? "above" : verdict;
  return badge(verdict_from_estimate ? `${words}, by sampling` : words, VERDICTS[verdict].tone);
}

function heatFigure(matrix, names, colours, width) {
  const cells = (make) =>
    names.map((_, row) => names.map((_, column) => make(entry(matrix, row, column), row, column)));
  const heat = {
    type: "heatmap",
    // A pair of which nothing is known yet stays blank.
    z: cells(({ l1, lower, upper, estimate }) => (estimate || upper - lower < 2 ? l1 : null)),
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
    text: cells((distance) => entryWords(distance)),
    texttemplate: width / (names.length + 2) > CELL_WIDTH_FOR_TEXT * (matrix.converged ? 1 : 2) ? "%{text}" : "",
    hovertext: cells((distance, row, column) => {
      const pair = [row, column].map((at) => plotText(names[at], 60));
      const verdict = verdictBadge(distance, matrix.threshold)?.textContent;
      return [...pair, `L1 ${entryWords(distance, 4)}`, certainWords(distance), verdict]
        .filter(Boolean)
        .join("<br>");
    }),
    hoverinfo: "text",
  };
  const all = cells(({ verdict }, row, column) => ({ verdict, row, column })).flat();
  const marks = Object.entries(SYMBOLS).map(([verdict, symbol]) => {
    const marked = all.filter((cell) => cell.verdict === verdict);
    const size = Math.min(12, width / names.length / 3);
    const marker = {
      symbol,
      size,
      color: colours[VERDICTS[verdict].tone],
      line: { color: colours.card, width: size / 8 },
    };
    // In the corner, where they leave room for the number.
    const x = marked.map((cell) => cell.column + 0.33);
    const y = marked.map((cell) => cell.row - 0.3);
    return { x, y, mode: "markers", marker, hoverinfo: "skip" };
  });
  const longest = width < 600 ? 19 : 30;
  const end = names.length - 0.5;
  const xaxis = { ...namedTicks(names, width / 30, { longest }), range: [-0.5, end] };
  const yaxis = { ...namedTicks(names, 25, { longest }), range: [end, -0.5], showgrid: false };
  return { data: [heat, ...marks], layout: { xaxis, yaxis } };
}

function pairsCard(matrix, names, open, status) {
  const pairs = names.flatMap((_, column) => names.slice(0, column).map((_, row) => [row, column]));
  pairs.sort(([a, b], [c, d]) => matrix.l1[c][d] - matrix.l1[a][b]);
  const list = longTable(["p", "q", "L1", element("span.unseen", {}, "Action")], pairs, 10, ([row, column]) => {
    const distance = entry(matrix, row, column);
    const notes = [certainWords(distance), briefVerdict(distance)].filter(Boolean);
    const label = `Open ${names[row]} against ${names[column]}`;
    return [
      names[row],
      names[column],
      [
        element("span.number", {}, entryWords(distance, 4)),
        notes.map((note) => element("span.muted.small", {}, note)),
      ],
      open && button("Open", () => open(row, column), { class: "quiet", "aria-label": label }),
    ];
  });
  return card("Pairs", "The furthest apart come first.", status, element("div.stack.list.pairs", {}, list));
}
