// The first view: two sides in, a job out.
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { upload } from "./api.js";
import { openJob, outcome, present, title } from "./controls.js";
import { fileLog, joinedLogs } from "./logs.js";
import { optionsIn, reworded } from "./messages.js";
import { COMPARE_FIELDS, optionsPanel } from "./options.js";
import { formSide } from "./side.js";

const EXAMPLES = {
  "Two robot logs": ["arm_before.csv", "arm_after.csv"],
  "Two circuits": ["robot_before.json", "robot_after.json"],
};
const FORMATS =
  "A log (CSV, TSV, Parquet, JSON Lines, .xlsx) in one file or many, or a circuit (pcdist, probabilistic-model, pyjpt, PSDD, BIF, SPFlow).";
const SENDING = "Sending and reading the files…";

// It is made once, so the files and options are still there when the user comes back.
let form;

export function compareView(view) {
  form ??= compareForm();
  view.classList.add("welcome");
  const promise = "Give two logs or two models. See whether they differ, by how much, and in what.";
  present(view, title("What has changed?"), element("p.muted", {}, promise), form);
}

function compareForm() {
  const sides = [formSide("p", "Before", take), formSide("q", "After", take)];
  const options = optionsPanel(COMPARE_FIELDS);
  const notice = element("div");
  const { element: status, attempt } = outcome();
  let sending = new AbortController();
  let isPair = false;

  /** Two that come together are p and q, unless the other side was filled by itself. */
  async function take(side, find, adding) {
    try {
      const logs = await find();
      if (!logs.length) return;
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
    const named = optionsIn(error.detail);
    const [, blamed] = error.detail.match(/^In `?([pq])`?:/) ?? [];
    for (const panel of [options, ...sides.map((side) => side.table)]) {
      panel.point([...named, ...named.map((name) => `${blamed}_${name}`)]);
    }
    throw Object.assign(error, {
      message: reworded(error.detail, { p: sides[0].shownName, q: sides[1].shownName }),
    });
  }

  async function compareExample(names) {
    const files = await Promise.all(names.map(example));
    sides.forEach((side, at) => {
      side.hold(fileLog(files[at]));
      side.table.clear();
    });
    isPair = true;
    fill(notice);
    await compare();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(compare, SENDING);
  };
  const examples = Object.entries(EXAMPLES).map(([label, names]) =>
    button(label, () => attempt(() => compareExample(names), SENDING), {
      "aria-label": `Try an example: ${label}`,
    }),
  );
  const trying = element("div.row", {}, element("span.muted", {}, "Try an example"), examples);
  return element(
    "form.card",
    { onsubmit, novalidate: true },
    element(
      "div.zones",
      {},
      sides.map((side) => side.element),
    ),
    notice,
    element("p.muted.small", {}, FORMATS),
    options.element,
    status,
    element("div.row.spread", {}, element("button.primary", {}, "Compare"), trying),
  );
}

async function example(name) {
  const response = await fetch(`assets/examples/${name}`).catch(() => null);
  if (!response?.ok) throw new Error(`The example ${name} could not be loaded. Check that the service runs.`);
  return new File([await response.blob()], name);
}
