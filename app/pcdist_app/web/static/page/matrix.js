// The distances of all pairs among several circuits, as a heat map and as a list.
import { namedTicks } from "../drawing/cells.js";
import { badge, card, element, fill, longTable, warningNotes } from "../drawing/dom.js";
import { valueOrRange } from "../drawing/numbers.js";
import { plot, plotText } from "../drawing/plot.js";
import { legend, verdictBadge, VERDICTS } from "../drawing/scale.js";
import { isFinished, post } from "./api.js";
import { openJob } from "./controls.js";
import { distinctNames, uploadId } from "./names.js";
import { outcome } from "./view.js";

const CELL_WIDTH_FOR_TEXT = 50;
const LABELS_WIDTH = 220;
// A wider interval would span colours that the eye tells apart.
const WIDEST_SETTLED = 0.05;
const SYMBOLS = { exceeds: "triangle-up", undecided: "diamond" };

export function matrixResult({ request, files: inputs }, area) {
  const { circuits, ...options } = request ?? {};
  const key = element("div");
  const hint = element("span");
  let matrix, files, names;
  async function open(...pair) {
    const [p, q] = await Promise.all(pair.map((at) => uploadId(files[at])));
    openJob(await post("l1/exact", { ...options, p, q }));
  }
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
      fill(area, card("L1 distance of each pair", hint, key, element("div.matrix", {}, heat)));
    }
    const limit = `the threshold${options.threshold == null ? "" : ` of ${options.threshold}`}`;
    const anyOpen = pairsOf(names).some((pair) => entry(matrix, ...pair).isOpen);
    const verdicts = matrix.verdicts
      ? [
          ["above", `above ${limit}`],
          ["open", "undecided"],
        ]
      : [];
    fill(key, legend([...verdicts, anyOpen && ["noise", "a wide interval, coloured by its lower end"]]));
    if (isFinished(job)) area.append(...warningNotes(matrix.warnings), pairsCard(matrix, names, request && open));
  };
}

function pairsOf(names) {
  return names.flatMap((_, column) => names.slice(0, column).map((_, row) => [row, column]));
}

/** One pair, with the fields of a Distance. The middle of an open interval means nothing, so `shown` is its start. */
function entry(matrix, row, column) {
  const cell = (name) => matrix[name]?.[row][column];
  const [l1, lower, upper, verdict] = ["l1", "lower", "upper", "verdicts"].map(cell);
  const [least, most] = ["estimate_lower", "estimate_upper"].map(cell);
  const estimate = (least > lower || most < upper) && { l1, lower: least, upper: most };
  const isInside = lower <= matrix.threshold && matrix.threshold < upper;
  const known = estimate || { lower, upper };
  const isOpen = known.upper - known.lower > WIDEST_SETTLED;
  return {
    isOpen,
    shown: isOpen ? known.lower : l1,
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
    z: cells(({ shown }) => shown),
    zmin: 0,
    zmax: cells(({ shown }) => shown)
      .flat()
      .reduce((most, each) => Math.max(most, each), 1e-9),
    colorscale: [
      [0, colours.wash],
      [1, colours.accent],
    ],
    colorbar: { thickness: 10, outlinewidth: 0 },
    xgap: names.length < 40 ? 2 : 0,
    textfont: { size: 13 },
    ygap: names.length < 40 ? 2 : 0,
    text: cells((distance) => entryWords(distance)),
    texttemplate:
      (width - LABELS_WIDTH) / names.length > CELL_WIDTH_FOR_TEXT * (matrix.converged ? 1 : 2) ? "%{text}" : "",
    hovertext: cells((distance, row, column) => {
      const pair = [row, column].map((at) => plotText(names[at]));
      const verdict = verdictBadge(distance, matrix.threshold)?.textContent;
      return [...pair, `L1 ${entryWords(distance, 4)}`, certainWords(distance), verdict]
        .filter(Boolean)
        .join("<br>");
    }),
    hoverinfo: "text",
  };
  const all = cells((distance, row, column) => ({ ...distance, row, column })).flat();
  const open = all.filter((cell) => cell.isOpen);
  // A heat map has no patterns, so a bar of the cell's size lies over it.
  const hatching = {
    type: "bar",
    x: open.map((cell) => cell.column),
    base: open.map((cell) => cell.row - 0.5),
    y: open.map(() => 1),
    width: 1,
    marker: {
      color: "#00000000",
      pattern: { shape: "/", fgcolor: colours.muted, bgcolor: "#00000000", solidity: 0.08 },
    },
    hoverinfo: "skip",
  };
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
  const longest = width < 600 ? 14 : 30;
  const end = names.length - 0.5;
  const xaxis = {
    ...namedTicks(names, width / 30, { longest }),
    range: [-0.5, end],
    tickangle: width < 600 ? -90 : "auto",
  };
  const yaxis = { ...namedTicks(names, 25, { longest }), range: [end, -0.5], showgrid: false };
  return { data: [heat, ...marks, hatching], layout: { xaxis, yaxis, barmode: "overlay" } };
}

function pairsCard(matrix, names, open) {
  const pairs = pairsOf(names).sort((one, other) => entry(matrix, ...other).shown - entry(matrix, ...one).shown);
  const list = longTable(["p", "q", "L1", element("span.unseen", {}, "Action")], pairs, 10, ([row, column]) => {
    const distance = entry(matrix, row, column);
    const notes = [certainWords(distance), briefVerdict(distance)].filter(Boolean);
    const { element: status, action } = outcome();
    const label = `Open ${names[row]} against ${names[column]}`;
    return [
      names[row],
      names[column],
      [
        element("span.number", {}, entryWords(distance, 4)),
        notes.map((note) => element("span.muted.small", {}, note)),
      ],
      open && [
        action("Open", () => open(row, column), { doing: "Opening…", look: "quiet", "aria-label": label }),
        status,
      ],
    ];
  });
  return card(
    "Pairs",
    "The furthest apart come first. A wide interval counts by its lower end.",
    element("div.stack.list.pairs", {}, list),
  );
}
