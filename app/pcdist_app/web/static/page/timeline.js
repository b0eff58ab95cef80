// A model's checks over time, its promotions, and the heat map of nights against columns, all on one axis.
// Each night is a button that runs through all three. No more are drawn than fit, so any history draws quickly.
import { RAREST_DRAWN } from "../drawing/check.js";
import { button, card, element, fill } from "../drawing/dom.js";
import { counted, significant } from "../drawing/numbers.js";
import { shortNames } from "../drawing/plot.js";
import { legend, VERDICTS } from "../drawing/scale.js";
import { isWholeDay, localDate, timeWords } from "./controls.js";
import { blamedColumns, nightsAround, nightWords, slotsOf, tagWords } from "./nights.js";

const SPANS = [30, 100, 1000];
const SLOT_PIXELS = 9;
const DATE_PIXELS = 70;
const FIRST_COLUMNS = 8;
const TOPS = [0.004, 0.02, 0.04, 0.1, 0.2, 0.4, 0.8, 1.2, 1.6, 2];
// The letters that fit a row's name: in the margin, or on a phone above the row.
const MARGIN_LETTERS = 20;
const PHONE_LETTERS = 38;

/** `choose(version)` is called on a click. `show(nights, selected, events)` may be called again and again. */
export function timelineCard(choose, signal) {
  const span = element("select", { onchange: move });
  const spanChoice = element("label.inline", {}, "Show", span);
  const hint = element("span");
  const guides = element("div.guides");
  const strip = element("div.nights", { onkeydown });
  const dates = element("div.dates");
  const key = element("div");
  const note = element("p.muted.small");
  const more = button("", showMore, { class: "quiet" });
  let nights, selected, events;
  let shown = [];
  let columnCount = FIRST_COLUMNS;
  let width = 0;

  function onkeydown({ key, target }) {
    if (key === "ArrowLeft") target.previousSibling?.click();
    if (key === "ArrowRight") target.nextSibling?.click();
  }

  function show(...state) {
    const isLonger = nights?.length !== state[0].length;
    [nights, selected, events] = state;
    whole.hidden = nights.length === 0;
    if (isLonger) offerSpans();
    // A click on a night in view leaves the others where they are.
    const [first, last] = [shown[0]?.version, shown.at(-1)?.version];
    if (isLonger || !(first <= selected && selected <= last)) return move();
    shown = nights.filter(({ version }) => first <= version && version <= last);
    draw();
  }

  function offerSpans() {
    const chosen = span.selectedIndex;
    const counts = [...SPANS.filter((count) => count < nights.length), nights.length];
    const words = (count) => `${count === nights.length ? "all " : ""}${counted(count, "version")}`;
    fill(
      span,
      counts.map((count, at) => element("option", { value: count, selected: at === chosen }, words(count))),
    );
    spanChoice.hidden = counts.length === 1;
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
    if (!width || !shown.length) return;
    const axis = axisOf(shown, selected);
    // The first healthy runs are compared in pairs, and any two differ. That is no blame.
    const isImported = (night) => axis.limit === "significance" && night.accepted && night.p_value == null;
    const drawn = shown.map((night) => (isImported(night) ? { ...night, columns: {} } : night));
    const slots = slotsOf(drawn, Math.ceil(width / SLOT_PIXELS));
    const blamed = blamedColumns(drawn);
    const rows = eventRows(nights, events);
    const frame = { axis, rows, columns: blamed.slice(0, columnCount), selected };
    fill(hint, `${axis.words} Below are the columns that were to blame. Click a version for its causes.`);
    const hadFocus = strip.contains(document.activeElement);
    fill(guides, guideRows(frame));
    fill(
      strip,
      slots.map((slot) => nightButton(slot, frame, choose)),
    );
    fill(dates, dateLabels(slots, Math.max(Math.floor(width / DATE_PIXELS), 2)));
    fill(key, timelineLegend(shown, events, blamed, axis));
    const merged = slots[0].held.length;
    fill(
      note,
      merged > 1 &&
        `Each column holds ${merged} versions: the gravest of each verdict, and all causes. A click opens the gravest. `,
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
  const controls = element("div.row.spread", {}, key, spanChoice);
  const whole = card("History", hint, controls, element("div.history", {}, guides, strip, dates), more, note);
  return { element: whole, show };
}

/**
 * A check measures either a distance or how rare a run is. The axis suits the selected night, or else the latest.
 * `height(value)` is a share of it, and `marks(night)` gives `[name, lower, upper]`s.
 */
function axisOf(nights, selected) {
  const checked = nights.filter((night) => night.verdict);
  const model = checked.find((night) => night.version === selected) ?? checked.at(-1);
  if (model?.p_value != null) {
    const rarest = checked.reduce((least, night) => Math.min(least, night.p_value ?? 1), model.significance);
    const decades = rarest < 1e-4 ? -Math.log10(RAREST_DRAWN) : 4;
    const steps = decades === 4 ? 4 : 3;
    return {
      words: "Each version's p-value among the healthy runs before it: the higher up, the stranger.",
      limit: "significance",
      levels: Array.from({ length: steps + 1 }, (_, at) => significant(10 ** ((-decades * (steps - at)) / steps))),
      height: (p) => Math.min(-Math.log10(p) / decades, 1),
      marks: (night) => [
        ["limit", night.significance],
        ["dot", night.p_value],
      ],
    };
  }
  const highest = checked.reduce(
    (most, night) => Math.max(most, night.upper, night.l1, night.noise, 1.1 * night.threshold),
    0,
  );
  const top = TOPS.find((top) => top >= highest) ?? 2;
  return {
    words: "Each version's L1 distance from the one that it was compared with.",
    limit: "threshold",
    levels: [4, 3, 2, 1, 0].map((step) => significant((top * step) / 4)),
    height: (l1) => l1 / top,
    marks: (night) => [
      ["limit", night.threshold],
      ["range", night.lower, night.upper],
      ["chance", night.noise],
      ["dot", night.l1],
    ],
  };
}

/** The rows under the chart, by name. Each gives the mark of a slot's nights, if they have one. */
function eventRows(nights, { moves, refusals, baseline }) {
  const arrivals = Map.groupBy(moves, (move) => move.version);
  const before = ({ at }) =>
    (nights.findLast((night) => new Date(night.created_at) <= new Date(at)) ?? nights[0]).version;
  const refused = Map.groupBy(refusals, before);
  const among = (groups, held) => held.flatMap(({ version }) => groups.get(version) ?? []);
  const rows = {
    promoted(held) {
      const arrived = among(arrivals, held);
      return arrived.length > 0 && element(arrived.every((move) => move.job) ? "i.key-promoted" : "i.key-by-hand");
    },
  };
  if (baseline.length)
    rows["in the baseline"] = (held) =>
      held.some(({ version }) => baseline.includes(version)) && element("i.key-accepted");
  if (refusals.length)
    rows["next push refused"] = (held) => {
      const title = among(refused, held)
        .map(({ at, name }) => `${name ?? "A push"}, ${timeWords(at)}`)
        .join("\n");
      return title && element("i.key-refused", { title });
    };
  return rows;
}

function guideRows({ axis, rows, columns }) {
  const levels = axis.levels.map((level) => element("span", {}, element("span", {}, level)));
  const events = Object.keys(rows).map((text) => element("div.row-name.muted", {}, text));
  const short = shortNames(columns, matchMedia("(max-width: 700px)").matches ? PHONE_LETTERS : MARGIN_LETTERS);
  const name = (title, at) => element("div.row-name", { title }, short[at]);
  return [element("div.levels", {}, levels), events, columns.map(name)];
}

/** A night that has no value on this axis lies hollow at its foot. */
function nightMarks(night, { height, marks }) {
  const tone = VERDICTS[night.verdict]?.tone ?? "plain";
  const measured = marks(night).filter(([, lower]) => lower != null);
  if (!measured.some(([name]) => name === "dot")) return element(`i.dot.hollow.${tone}`, { style: "bottom: 0" });
  return measured.map(([name, lower, upper = lower]) => {
    const style = `bottom: ${100 * height(lower)}%; height: ${100 * (height(upper) - height(lower))}%`;
    return element(`i.${name}.${tone}`, { style });
  });
}

function nightButton({ held, marked, night, columns: causes }, { axis, rows, columns, selected }, choose) {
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
    `Version ${night.version}, ${timeWords(night.date)}`,
    tagWords(night).join(", "),
    nightWords(night),
    VERDICTS[night.verdict]?.result,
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
      marked.map((each) => nightMarks(each, axis)),
    ),
    Object.values(rows).map((mark) => element("span.cell", {}, mark(held))),
    columns.map(cell),
  );
}

/** With times if two labels fall on one day, and with years unless all lie in this one. */
function dateLabels(slots, most) {
  const step = Math.ceil(slots.length / most);
  const isLabelled = (at) => at % step === Math.floor(step / 2);
  const dates = slots.map(({ held }) => localDate(held[0].date));
  const days = dates.filter((_, at) => isLabelled(at)).map((date) => date.toDateString());
  const formats = [
    { day: "numeric", month: "short" },
    dates.some((date) => date.getFullYear() !== new Date().getFullYear()) && { year: "numeric" },
    new Set(days).size < days.length &&
      !slots.every(({ held }) => isWholeDay(held[0].date)) && { timeStyle: "short" },
  ].filter(Boolean);
  return slots.map(({ held: [{ version }] }, at) => {
    const lines = () => formats.map((format) => element("span", {}, dates[at].toLocaleString(undefined, format)));
    return element(
      "span",
      {},
      isLabelled(at) && element("span", {}, element("strong", {}, `${version}`), lines()),
    );
  });
}

function timelineLegend(nights, { moves }, blamed, axis) {
  const has = (verdict) => nights.some((night) => night.verdict === verdict);
  return legend([
    ["dot.good", "passed"],
    ["dot.bad", "failed"],
    has("undecided") && ["dot.warning", "undecided"],
    nights.some((night) => axis.marks(night).at(-1)[1] == null) && ["dot.hollow.plain", "not measured this way"],
    ["limit", axis.limit],
    nights.some((night) => night.noise != null) && ["chance", "retraining noise"],
    ["promoted", "promoted"],
    moves.some((move) => !move.job) && ["by-hand", "by hand"],
    blamed.length > 0 && ["blamed", "a cause (paler if less sure)"],
  ]);
}
