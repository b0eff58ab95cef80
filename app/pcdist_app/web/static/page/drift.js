// Whether two tables differ by more than retraining noise: the offer to test that, and the answer.
import { headline } from "../drawing/distance.js";
import { card, element, fill, warningNotes } from "../drawing/dom.js";
import { counted, percent, significant, valueOrRange } from "../drawing/numbers.js";
import { plot } from "../drawing/plot.js";
import { get, post } from "./api.js";
import { openJob, outcome } from "./controls.js";

const HISTOGRAM_BINS = 60;

export function driftOffer({ p, q, variables, given }) {
  const { element: status, attempt } = outcome();
  const group = element("select", {}, element("option", { value: "" }, "none"));
  attempt(async () => {
    const { columns } = await get(`datasets/${p}`);
    group.append(...columns.map(({ name }) => element("option", { value: name }, name)));
  });
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(async () => openJob(await post("drift", { p, q, variables, given, group: group.value || null })));
  };
  const controls = [
    element("button.primary", {}, "Test for drift"),
    element("label.inline", {}, "Episode column", group),
  ];
  const hint =
    "Models of two samples from one source differ too. The test learns from random re-splits of all the rows, " +
    "to see how much. If the rows are trajectories, name the column that tells the episodes apart.";
  return card("Is this more than retraining noise?", hint, element("form.row", { onsubmit }, controls), status);
}

export function driftResult(first, area) {
  return ({ result }) => result && fill(area, answerCard(result), noiseCard(result));
}

function answerCard({ drifted, distance, noise, p_value, significance, warnings }) {
  const figures = [
    headline("L1 distance", valueOrRange(distance)),
    headline("Typical noise", significant(noise.median)),
    headline("p-value", significant(p_value, 2)),
  ];
  const answer = drifted ? "Yes, this is more than retraining noise" : "No sign of more than retraining noise";
  const words =
    `Retraining alone gives distances of ${significant(noise.lower)} to ${significant(noise.upper)} nine times in ten. ` +
    `The p-value is ${drifted ? "at most" : "above"} the accepted rate of false alarms, ${percent(significance)}.` +
    (drifted ? "" : " A change that is small beside the noise can go unseen.");
  const models =
    "The test learns models of its own, by default small trees, so its distance can differ from a comparison's.";
  const notes = [element("p", {}, words), warningNotes(warnings), element("p.muted.small", {}, models)];
  return card(answer, null, element("div.figures", {}, figures), element("div.words", {}, notes));
}

function noiseCard({ distance, resplits, resplit_by, block_length }) {
  const distances = resplits.map((resplit) => resplit.l1);
  const end = 1.08 * Math.max(distance.l1, ...distances, 1e-6);
  const figure = (colours) => {
    const [xbins, marker] = [{ start: 0, end, size: end / HISTOGRAM_BINS }, { color: colours.muted }];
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
  const hint = `The distances between models of ${counted(resplits.length, "random re-split")} of the pooled ${unit}.`;
  return card(
    "Retraining noise",
    hint,
    element("div.noise", {}, plot("A histogram of the re-splits' distances", figure)),
  );
}
