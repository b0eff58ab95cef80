// The first view: two files in, a job out.
import { button, element, fill } from "../drawing/dom.js";
import { significant } from "../drawing/numbers.js";
import { upload } from "./api.js";
import { openJob, outcome, present, title } from "./controls.js";
import { optionsPanel } from "./options.js";

// It is made once, so the files and options are still there when the user comes back.
let form;

export function compareView(view) {
  form ??= compareForm();
  view.classList.add("welcome");
  const promise =
    "Get their distance with an interval that holds, and see in which variables and regions they differ.";
  present(view, title("How far apart are two models?"), element("p.muted", {}, promise), form);
}

function compareForm() {
  const zones = [dropZone("p", "The first model", take), dropZone("q", "The second model", take)];
  const [options, { element: status, attempt }] = [optionsPanel(), outcome()];

  /** Two files fill both zones, wherever they are dropped. */
  function take(files, zone) {
    attempt(() => {
      if (files.length > 2)
        throw new Error(`That is ${files.length} files. To compare many, add them under Circuits.`);
      [...files].forEach((file, at) => (files.length === 2 ? zones[at] : zone).hold(file));
    });
  }

  async function compare() {
    if (!zones.every((zone) => zone.file)) throw new Error("Choose two files first, or try an example.");
    const body = new FormData();
    for (const [name, value] of Object.entries(options.values())) {
      body.set(name, typeof value === "string" ? value : JSON.stringify(value));
    }
    for (const zone of zones) body.set(zone.side, await readable(zone.file));
    openJob(await upload("compare", body));
  }

  async function compareExample(suffix) {
    const files = await Promise.all(["before", "after"].map((when) => example(`robot_${when}.${suffix}`)));
    files.forEach((file, at) => zones[at].hold(file));
    await compare();
  }

  const sending = "Sending and reading the files…";
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(compare, sending);
  };
  const buttons = [
    element("button.primary", {}, "Compare"),
    button("Try an example", () => attempt(() => compareExample("json"), sending)),
    button("or one with tables", () => attempt(() => compareExample("csv"), sending), { class: "quiet" }),
  ];
  const formats =
    "A circuit (pcdist, probabilistic-model JSON, PSDD) or a table (CSV, TSV, Parquet), plain or gzipped.";
  return element(
    "form.card",
    { onsubmit, novalidate: true },
    element(
      "div.zones",
      {},
      zones.map((zone) => zone.element),
    ),
    element("p.muted.small", {}, formats, " A model is learned from each table."),
    options.element,
    status,
    element("div.row", {}, buttons),
  );
}

function dropZone(side, label, take) {
  const text = element("span.zone-text", {}, label);
  const hint = element("small", {}, "Drop a file here, or click to choose");
  const onchange = () => {
    take([...input.files], zone);
    input.value = "";
  };
  const input = element("input.unseen", { type: "file", multiple: true, onchange });
  const hover = (over) => zone.element.classList.toggle("over", over);
  const ondrop = (event) => {
    hover(false);
    take(event.dataTransfer.files, zone);
  };
  const events = { ondragover: () => hover(true), ondragleave: () => hover(false), ondrop };
  const zone = {
    side,
    element: element(`label.zone.${side}`, events, element(`span.side.${side}`, {}, side), text, hint, input),
    hold(file) {
      zone.file = file;
      zone.element.classList.add("filled");
      fill(text, file.name);
      fill(hint, file.size < 1e6 ? `${significant(file.size / 1e3)} kB` : `${significant(file.size / 1e6)} MB`);
    },
  };
  return zone;
}

/** Sending a folder, or a file that was saved anew since it was chosen, would look like a broken connection. */
async function readable(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} cannot be read: it is a folder, or it has changed. Choose the file again.`);
    });
  return file;
}

async function example(name) {
  const response = await fetch(`assets/examples/${name}`);
  if (!response.ok) throw new Error(`The example ${name} could not be loaded (status ${response.status}).`);
  return new File([await response.blob()], name);
}
