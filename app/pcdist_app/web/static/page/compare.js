// The first view: two sides in, a job out.
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { upload } from "./api.js";
import { sendCheck } from "./checking.js";
import { link, openJob, title } from "./controls.js";
import { exampleLog, exampleNights } from "./examples.js";
import { joinedLogs } from "./logs.js";
import { reworded } from "./messages.js";
import { COMPARE_FIELDS, optionsPanel } from "./options.js";
import { formSide, swapSides } from "./side.js";
import { kept, outcome } from "./view.js";

const EXAMPLES = {
  "Two robot logs": ["arm_before.csv", "arm_after.csv"],
  "Two circuits": ["robot_before.json", "robot_after.json"],
};
const FORMATS =
  "A log (CSV, TSV, Parquet, JSON Lines, .xlsx) or a recording (MCAP, ROS bag, ULog, HDF5) in one file or many, or a circuit (pcdist, probabilistic-model, pyjpt, PSDD, BIF, SPFlow).";
const SENDING = "Sending and reading the files…";

export const compareView = kept(() => {
  const promise = [
    "Give two logs, two models, or a model and a log. See whether they differ, by how much, and in what. ",
    "Two runs of a real robot always differ a little, so to find a fault, ",
    link("check", "check a run against healthy runs"),
    ".",
  ];
  return { parts: [title("What has changed?"), element("p.muted", {}, promise), compareForm()] };
});

function compareForm() {
  const sides = [formSide("p", "Before", take), formSide("q", "After", take)];
  const options = optionsPanel(COMPARE_FIELDS);
  const notice = element("div");
  const { element: status, attempt, clear } = outcome();
  let sending = new AbortController();
  let isPair = false;

  /** Two that come together are p and q, unless the other side was filled by itself. */
  async function take(side, find, adding) {
    try {
      const logs = await find();
      if (!logs.length) return;
      forget();
      sending.abort(
        new Error("The files changed while they were being sent. Press Compare to send the new ones."),
      );
      isPair = logs.length === 2 && !adding && (isPair || sides.every((each) => each === side || !each.shownName));
      if (isPair) sides.forEach((each, at) => each.hold(logs[at]));
      else side.hold(joinedLogs(adding ? [side.log, ...logs] : logs));
      fill(
        notice,
        isPair &&
          button(`These two are parts of one log, ${side.name}`, () => join(side, logs), { class: "quiet" }),
      );
    } catch (error) {
      fill(notice, errorNote(error));
    }
  }

  /** An error is about what the form held then. */
  function forget() {
    clear();
    for (const panel of [options, ...sides.map((side) => side.table)]) panel.point([]);
  }

  function swap() {
    swapSides(sides);
    forget();
  }

  function join(side, logs) {
    for (const each of sides) each.hold(each === side ? joinedLogs(logs) : null);
    isPair = false;
    fill(notice);
  }

  async function compare() {
    if (!sides.every((side) => side.shownName)) throw new Error("Choose two files first, or try an example.");
    const fields = Object.assign(options.values(), ...sides.map((side) => side.fields()));
    sending = new AbortController();
    const response = await upload(
      "compare",
      fields,
      sides.flatMap((side) => side.files()),
      sending.signal,
    ).catch(refused);
    openJob(await response.json());
  }

  /** Names the files, and unfolds the fields that the service speaks of. */
  function refused(error) {
    if (!error.detail) throw error;
    const named = error.options;
    const [, blamed] = error.detail.match(/^In `?([pq])`?:/) ?? [];
    for (const panel of [options, ...sides.map((side) => side.table)]) {
      panel.point([...named, ...named.map((name) => `${blamed}_${name}`)]);
    }
    throw Object.assign(error, {
      message: reworded(error.detail, { p: sides[0].shownName, q: sides[1].shownName }),
    });
  }

  async function compareExample(names) {
    const logs = await Promise.all(names.map(exampleLog));
    sides.forEach((side, at) => {
      side.hold(logs[at]);
      side.table.set([]);
    });
    options.set([]);
    isPair = true;
    fill(notice);
    await compare();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(compare, SENDING);
  };
  const example = (label, work) =>
    button(label, () => attempt(work, SENDING), { "aria-label": `Try an example: ${label}` });
  const examples = [
    example("A dozen nights", () =>
      exampleNights()
        .then((nights) => sendCheck(nights.pop(), nights))
        .then(openJob),
    ),
    Object.entries(EXAMPLES).map(([label, names]) => example(label, () => compareExample(names))),
  ];
  const trying = element("div.row", {}, element("span.muted", {}, "Try an example"), examples);
  return element(
    "form.card.writes",
    { onsubmit, oninput: clear, novalidate: true },
    element(
      "div.zones",
      {},
      sides.map((side) => side.element),
    ),
    element("div.row.spread.small", {}, button("Swap p and q", swap, { class: "quiet" }), notice),
    element("p.muted.small", {}, FORMATS),
    options.element,
    element("div.row.spread", {}, element("button.primary", {}, "Compare"), trying),
    status,
  );
}
