// A run among healthy runs: whether it is unusual, its place among them, and each cause with its plot.
import { leftOutCard, stretchNote } from "./causes.js";
import { advice, card, element, headline, inSteps, warningNotes } from "./dom.js";
import { percent, significant } from "./numbers.js";
import { plot, plotText } from "./plot.js";
import { legend } from "./scale.js";
import { verdictWords } from "./verdicts.js";

export const FEWEST_RUNS = 4;
export const RUN_VERDICTS = {
  usual: { words: "Usual", tone: "good" },
  unusual: { words: "Unusual", tone: "bad" },
  undecided: { words: "Too few healthy runs", tone: "warning" },
};
// Rarer than this is drawn at the end of the axis. No dozen runs can tell such p-values apart.
export const RAREST_DRAWN = 1e-6;

/** `remedy` says what to do about a false alarm. */
export function checkCards(result, remedy = "add this run to the healthy ones") {
  const { verdict, p_value, rank, runs, causes, left_out, warnings } = result;
  const { words, tone } = RUN_VERDICTS[verdict];
  const figures = verdict !== "undecided" && [
    element(
      "div.figures",
      {},
      headline("p-value", rarityWords(p_value)),
      headline("Place, strangest first", `${rank} of ${runs + 1}`),
    ),
    element("div.among", {}, amongPlot(result)),
    legend([
      ["dot.plain", "a healthy run"],
      ["dot.q", "this run"],
      ["threshold", "unusual beyond this line"],
    ]),
  ];
  const answer = element(
    "section.card",
    { "aria-label": "Answer" },
    element(`h2.answer.${tone}`, {}, words),
    figures,
    element("div.words", {}, checkWords(result, remedy), warningNotes(warnings)),
  );
  return [
    answer,
    causes.length > 0 && runCausesCard(verdict === "usual" ? "What stands out most" : "What is unusual", causes),
    leftOutCard(left_out),
  ];
}

export function checkSummary({ verdict, p_value }) {
  return RUN_VERDICTS[verdict].words + (p_value == null ? "" : `, p-value ${rarityWords(p_value)}`);
}

export function rarityWords(p_value) {
  return p_value < RAREST_DRAWN ? `< ${significant(RAREST_DRAWN)}` : significant(p_value, 2);
}

function checkWords(result, remedy) {
  const { verdict, runs, significance } = result;
  const { found, step } = verdictWords("run", verdict, result, { remedy });
  const method = `The p-value is the share of healthy runs that are expected to be this strange, by a model of how these ${runs} vary. A run is unusual if that is at most ${percent(significance)}.`;
  return [element("p", {}, found), advice(step), verdict !== "undecided" && element("p.muted.small", {}, method)];
}

function amongPlot({ baseline, p_value, significance }) {
  return plot("The p-values of the healthy runs and of this run", (colours) => {
    const dots = (runs, marker) => ({
      x: runs.map((run) => Math.max(run.p_value, RAREST_DRAWN)),
      // Spread out, since many share a p-value of 1.
      y: runs.map((_, at) => (at + 0.5) / runs.length),
      mode: "markers",
      marker,
      cliponaxis: false,
      hovertext: runs.map((run) => `${plotText(run.name)}<br>p-value ${rarityWords(run.p_value)}`),
      hoverinfo: "text",
    });
    const data = [
      dots(baseline, { color: colours.muted, size: 9, opacity: 0.5 }),
      dots([{ name: "This run", p_value }], { color: colours.q, size: 15 }),
    ];
    const rarest = Math.log10(Math.min(significance / 3, ...data.flatMap((trace) => trace.x)));
    const line = { color: colours.ink, width: 2, dash: "4px,3px" };
    const layout = {
      xaxis: {
        type: "log",
        range: [0.1, rarest - 0.2],
        dtick: 1,
        tickformat: "~g",
        showline: true,
        linecolor: colours.line,
      },
      yaxis: { visible: false, range: [-0.1, 1.1] },
      margin: { l: 8, r: 8, t: 4, b: 26 },
      shapes: [{ type: "line", x0: significance, x1: significance, y0: 0, y1: 1, yref: "paper", line }],
    };
    return { data, layout };
  });
}

export function runCausesCard(title, causes, ...words) {
  const list = element("ol.causes");
  const hint = "The strongest first. Healthy runs are grey, and this run is orange.";
  return card(title, hint, words, list, inSteps(list, causes, 4, runCauseItem));
}

function runCauseItem({ text, rows, plot: drawn }) {
  const caption = [element("strong", {}, text), stretchNote(rows, drawn.marked && ", shaded in the plot")];
  return element("li", {}, element("figure", {}, element("figcaption", {}, caption), runsPlot(drawn)));
}

function runsPlot({ x_title, y_title, healthy, run, marked }) {
  return plot(`${y_title} over ${x_title}, in the healthy runs and in this run`, (colours, width) => {
    const trace = ({ name, x, y }, color, opacity, thickness) => ({
      x,
      y,
      // A line needs two points side by side.
      mode: y.some((value, at) => value != null && y[at + 1] != null) ? "lines" : "markers",
      opacity,
      line: { color, width: thickness },
      marker: { color, size: 6 + 3 * thickness },
      hovertext: plotText(name, 60),
      hoverinfo: "x+y+text",
    });
    const title = (text, pixels) => ({ title: { text: plotText(text, Math.floor(pixels / 7)), standoff: 8 } });
    const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, fillcolor: `${colours.q}22`, layer: "below" };
    const shapes = marked
      ? [{ ...shade, x0: marked[0], x1: marked[1], line: { width: 1, color: `${colours.q}66` } }]
      : [];
    return {
      data: [...healthy.map((each) => trace(each, colours.muted, 0.4, 1)), trace(run, colours.q, 1, 2)],
      layout: { xaxis: title(x_title, width - 60), yaxis: title(y_title, 175), shapes, hovermode: "closest" },
    };
  });
}
