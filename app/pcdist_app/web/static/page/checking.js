// The form that checks one run against the robot's healthy runs.
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { post, upload } from "./api.js";
import { openJob, title } from "./controls.js";
import { exampleNights } from "./examples.js";
import { joinedLogs, logKey } from "./logs.js";
import { CHECK_FIELDS, optionsPanel, tablePanel } from "./options.js";
import { runsField } from "./runs.js";
import { kept, outcome } from "./view.js";
import { dropZone } from "./zone.js";

const SENDING = "Sending and reading the runs…";

export const checkView = kept(() => {
  const promise =
    "Give a run, and at least four healthy runs of the same robot. See whether it stands out, and in what.";
  return { parts: [title("Is this run unusual?"), element("p.muted", {}, promise), checkForm()] };
});

function checkForm() {
  const { element: status, attempt, clear } = outcome();
  const healthy = runsField("Healthy runs", clear);
  const failure = element("div");
  const zone = dropZone({ tone: "q", label: "The run to check", more: "Add files to this run" }, take);
  const [options, table] = [optionsPanel(CHECK_FIELDS), tablePanel("")];
  let run;

  async function take(find, adding) {
    try {
      const logs = await find();
      if (logs.length) hold(joinedLogs(adding ? [run, ...logs] : logs));
    } catch (error) {
      fill(failure, errorNote(error));
    }
  }

  function hold(log) {
    run = log;
    zone.show(run.name, run.files);
    fill(failure);
    clear();
  }

  async function check() {
    if (!run || !healthy.runs.length)
      throw new Error("Choose a run and its healthy runs first, or try an example.");
    await sendCheck(run, healthy.runs, options.values(), table.values()).then(openJob, (error) => {
      for (const panel of [options, table]) panel.point(error.options ?? []);
      throw error;
    });
  }

  async function checkExample() {
    const nights = await exampleNights();
    hold(nights.pop());
    healthy.hold(nights);
    for (const panel of [options, table]) panel.set([]);
    await check();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(check, SENDING);
  };
  const tonight = element(
    "div.form-side",
    { role: "group", "aria-label": "The run to check" },
    zone.element,
    zone.buttons,
    failure,
  );
  const example = button("Try an example: a dozen nights", () => attempt(checkExample, SENDING));
  return element(
    "form.card.writes",
    { onsubmit, oninput: clear, novalidate: true },
    element("div.zones", {}, healthy.element, tonight),
    element(
      "p.muted.small",
      {},
      "A run is a log or a recording. In a folder of healthy runs, each file or subfolder is one run.",
    ),
    options.element,
    table.element,
    element("div.row.spread", {}, element("button.primary", {}, "Check"), example),
    status,
  );
}

/** Gives the job. The form takes one file for each healthy run, so runs in several files are stored first. */
export async function sendCheck(run, healthy, options = {}, table = {}) {
  const parts = (field, { files }) => files.map(({ file, path }) => [field, file, path]);
  // The run may lie in the folder of the healthy ones, and would then vouch for itself.
  const others = healthy.filter((each) => logKey(each) !== logKey(run));
  if (others.every(({ files }) => files.length === 1)) {
    const files = [...parts("run", run), ...others.flatMap((each) => parts("baseline", each))];
    return (await upload("check", { ...options, ...table }, files)).json();
  }
  const ids = [];
  for (const each of [...others, run]) {
    const stored = await (await upload("datasets", { ...table, name: each.name }, parts("file", each))).json();
    ids.push(stored.upload_id ?? stored.id);
  }
  return post("check", { ...options, run: ids.pop(), baseline: ids });
}
