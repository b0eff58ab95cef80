// One side of the comparison's form: its files or the name of something stored, and how its table is read.
import { breakable, element, fill, sideMark } from "../drawing/dom.js";
import { counted, significant } from "../drawing/numbers.js";
import { fileButton } from "./controls.js";
import { droppedLogs, fileLog, folderLog } from "./logs.js";
import { checkedReference, referenceField } from "./names.js";
import { tablePanel } from "./options.js";

/** `take(side, find, adding)` is called with a function that gives the logs that the user brought. */
export function formSide(name, label, take) {
  const text = element("span.zone-text");
  const hint = element("small");
  const table = tablePanel(name);
  const chosen = (adding) => (files) => take(side, () => files.map(fileLog), adding);
  const onchange = () => {
    chosen(false)([...input.files]);
    input.value = "";
  };
  const input = element("input.unseen", { type: "file", multiple: true, onchange });
  const hover = (over) => zone.classList.toggle("over", over);
  const ondrop = (event) => {
    hover(false);
    take(side, () => droppedLogs(event.dataTransfer));
  };
  const events = { ondragover: () => hover(true), ondragleave: () => hover(false), ondrop };
  const zone = element(`label.zone.${name}`, events, sideMark(name), text, hint, input);
  const stored = referenceField(name, {
    placeholder: "or arm@deployed, or an id",
    "aria-label": `Stored ${name}`,
    oninput: () => show(null),
  });
  const quiet = { class: "quiet" };
  const folder = fileButton("Choose a folder", chosenFolder, { webkitdirectory: true }, quiet);
  const more = fileButton("Add files to this log", chosen(true), {}, quiet);

  function chosenFolder(files) {
    const found = files.map((file) => ({ file, path: file.webkitRelativePath }));
    take(side, () => [folderLog(found[0]?.path.split("/")[0] ?? "The folder", found)]);
  }

  function show(log) {
    const reference = stored.input.value.trim();
    Object.assign(side, { log, shownName: log?.name ?? reference });
    zone.classList.toggle("filled", Boolean(side.shownName));
    fill(text, breakable(side.shownName || label));
    fill(hint, log ? sizeWords(log.files) : reference ? "Stored" : "Drop files or a folder, or click to choose");
    more.hidden = !log;
    table.element.hidden = Boolean(reference);
  }

  const parts = [zone, stored.element, element("div.row.small", {}, folder, more), table.element];
  const side = {
    name,
    table,
    element: element("div.form-side", { role: "group", "aria-label": `Side ${name}` }, parts),
    hold(log) {
      stored.input.value = "";
      show(log);
    },
    fields: () => (side.log ? table.values() : { [name]: checkedReference(side.shownName) }),
    files: () => (side.log?.files ?? []).map(({ file, path }) => [name, file, path]),
  };
  show(null);
  return side;
}

function sizeWords(files) {
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const size = bytes < 1e6 ? `${significant(bytes / 1e3)} kB` : `${significant(bytes / 1e6)} MB`;
  return files.length > 1 ? `${counted(files.length, "file")}, ${size}` : size;
}
