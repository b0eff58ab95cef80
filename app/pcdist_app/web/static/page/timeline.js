// A model's checks over time, its promotions, and the heat map of nights against columns, all on one axis.
// Each night is a button that runs through all three. No more are drawn than fit, so any history draws quickly.
import { button, card, element, fill } from "../drawing/dom.js";
import { counted, significant } from "../drawing/numbers.js";
import { legend, verdictBadge, VERDICTS } from "../drawing/scale.js";
import { blamedColumns, nightsAround, nightWords, slotsOf } from "./nights.js";

const SPANS = [30, 100, 1000];
const SLOT_PIXELS = 9;
const DATE_PIXELS = 70;
const FIRST_COLUMNS = 8;
const TOPS = [0.004, 0.02, 0.04, 0.1, 0.2, 0.4, 0.8, 1.2, 1.6, 2];
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

/** `choose(version)` is called on a click. `select(version)` marks one. */
export function timelineCard(nights, moves, choose, signal) {
  const spans = SPANS.filter((count) => count < nights.length);
  const choices = [...spans, nights.length].map((count) =>
    element("option", { value: count }, `${count === nights.length ? "all " : ""}${counted(count, "version")}`),
  );
  const span = element("select", { onchange: move }, choices);
  const guides = element("div.guides");
  const strip = element("div.nights", { onkeydown });
  const dates = element("div.dates");
  const key = element("div");
  const note = element("p.muted.small");
  const more = button("", showMore, { class: "quiet" });
  const arrivals = Map.groupBy(moves, (move) => move.version);
  let selected = null;
  let shown = nights.slice(-span.value);
  let columnCount = FIRST_COLUMNS;
  let width = 0;

  function onkeydown({ key, target }) {
    if (key === "ArrowLeft") target.previousSibling?.click();
    if (key === "ArrowRight") target.nextSibling?.click();
  }

  function select(version) {
    selected = version;
    if (shown.some((night) => night.version === version)) draw();
    else move();
  }

  function move() {
    shown = nightsAround(nights, selected, Number(span.value));
    draw();
  }

  function showMore() {
    columnCount *= 4;
    draw();
  }

  function draw() {
    if (!width) return;
    const slots = slotsOf(shown, Math.ceil(width / SLOT_PIXELS));
    const blamed = blamedColumns(shown);
    const highest = shown.reduce(
      (most, night) => Math.max(most, night.upper, night.l1, night.noise ?? 0, 1.1 * night.threshold),
      0,
    );
    const frame = {
      top: TOPS.find((top) => top >= highest) ?? 2,
      columns: blamed.slice(0, columnCount),
      arrivals,
      selected,
    };
    const hadFocus = strip.contains(document.activeElement);
    fill(guides, guideRows(frame));
    fill(
      strip,
      slots.map((slot) => nightButton(slot, frame, choose)),
    );
    fill(dates, dateLabels(slots, Math.max(Math.floor(width / DATE_PIXELS), 2)));
    fill(key, timelineLegend(shown, moves, blamed));
    const merged = slots[0].held.length;
    fill(
      note,
      merged > 1 &&
        `Each column holds ${merged} versions: the largest distance of each verdict, and all causes. A click opens the gravest. `,
      !blamed.length && "No check of these versions names a column as a cause.",
    );
    more.hidden = blamed.length <= columnCount;
    more.textContent = `Show more columns (${blamed.length - columnCount} left)`;
    if (hadFocus) strip.querySelector("[aria-current]")?.focus({ preventScroll: true });
  }

  const sizes = new ResizeObserver(() => {
    if (strip.clientWidth === width) return;
    width = strip.clientWidth;
    draw();
  });
  sizes.observe(strip);
  signal.addEventListener("abort", () => sizes.disconnect());
  const hint =
    "Each version's L1 distance from its baseline, and the columns that changed. Click one for its causes.";
  const controls = element(
    "div.row.spread",
    {},
    key,
    spans.length > 0 && element("label.inline", {}, "Show", span),
  );
  return {
    element: card("History", hint, controls, element("div.history", {}, guides, strip, dates), more, note),
    select,
  };
}

function guideRows({ top, columns }) {
  const levels = [4, 3, 2, 1, 0].map((step) =>
    element("span", {}, element("span", {}, significant((top * step) / 4))),
  );
  const name = (text) => element("div.row-name", { title: text }, text);
  return [element("div.levels", {}, levels), element("div.row-name.muted", {}, "promoted"), columns.map(name)];
}

function nightMarks(night, top) {
  const height = (value) => `${(100 * value) / top}%`;
  const mark = (name, lower, upper = lower) =>
    lower != null &&
    element(`i.${name}.${VERDICTS[night.verdict]?.tone ?? "plain"}`, {
      style: `bottom: ${height(lower)}; height: ${height(upper - lower)}`,
    });
  return [
    mark("limit", night.threshold),
    mark("range", night.lower, night.upper),
    mark("chance", night.noise),
    mark("dot", night.l1 ?? 0),
  ];
}

function nightButton({ held, marked, night, columns: causes }, { top, columns, arrivals, selected }, choose) {
  const arrived = held.flatMap(({ version }) => arrivals.get(version) ?? []);
  const promotion =
    arrived.length > 0 && element(arrived.every((move) => move.job) ? "i.key-promoted" : "i.key-by-hand");
  const cell = (name) => {
    if (!causes.has(name)) return element("span.cell", {}, element("i"));
    // From a p-value of 0.05 to one of 0.001.
    const strength = Math.min(Math.max(Math.log(0.05 / causes.get(name)) / Math.log(50), 0), 1);
    const attributes = {
      style: `opacity: ${0.35 + 0.65 * strength}`,
      title: `${name}: p-value ${significant(causes.get(name), 2)}`,
    };
    return element("span.cell", {}, element("i.blamed", attributes));
  };
  const lines = [
    `Version ${night.version}, ${DAY.format(new Date(night.created_at))}`,
    nightWords(night),
    verdictBadge(night, night.threshold)?.textContent,
    night.promoted && "Promoted",
    Object.keys(night.columns).join(", "),
  ];
  const label = lines.filter(Boolean).join("\n");
  const isSelected = held.some(({ version }) => version === selected);
  return element(
    "button.night",
    {
      type: "button",
      title: label,
      "aria-label": label,
      "aria-current": isSelected && "true",
      tabindex: isSelected ? 0 : -1,
      onclick: () => choose(night.version),
    },
    element(
      "span.chart",
      {},
      marked.map((each) => nightMarks(each, top)),
    ),
    element("span.cell", {}, promotion),
    columns.map(cell),
  );
}

function dateLabels(slots, most) {
  const step = Math.ceil(slots.length / most);
  return slots.map(({ held: [{ version, created_at }] }, at) => {
    const label = [element("strong", {}, `${version}`), DAY.format(new Date(created_at))];
    return element("span", {}, at % step === Math.floor(step / 2) && element("span", {}, label));
  });
}

function timelineLegend(nights, moves, blamed) {
  const has = (verdict) => nights.some((night) => night.verdict === verdict);
  return legend([
    ["dot.good", "within"],
    ["dot.bad", "above"],
    has("undecided") && ["dot.warning", "undecided"],
    has(null) && ["dot.plain", "not checked"],
    ["limit", "threshold"],
    nights.some((night) => night.noise != null) && ["chance", "retraining noise"],
    ["promoted", "promoted"],
    moves.some((move) => !move.job) && ["by-hand", "by hand"],
    blamed.length > 0 && ["blamed", "a cause (paler if less sure)"],
  ]);
}
