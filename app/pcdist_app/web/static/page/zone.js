// A place to drop or choose files, or a folder.
import { breakable, element, fill } from "../drawing/dom.js";
import { counted, significant } from "../drawing/numbers.js";
import { fileButton } from "./controls.js";
import { droppedLogs, fileLog, folderLog } from "./logs.js";

/**
 * `take(find, adding)` is called with a function that gives the logs that the user brought. `show(name, files)`
 * says what the zone holds. Without files, the name is that of something stored.
 */
export function dropZone({ tone, mark, label, more: addingLabel }, take) {
  const text = element("span.zone-text");
  const hint = element("small");
  const chosen = (adding) => (files) => take(() => files.map(fileLog), adding);
  const onchange = () => {
    chosen(false)([...input.files]);
    input.value = "";
  };
  const input = element("input.unseen", { type: "file", multiple: true, onchange });
  const hover = (over) => zone.classList.toggle("over", over);
  const ondrop = (event) => {
    hover(false);
    take(() => droppedLogs(event.dataTransfer));
  };
  const events = { ondragover: () => hover(true), ondragleave: () => hover(false), ondrop };
  const zone = element(`label.zone.${tone}`, events, mark, text, hint, input);
  const quiet = { class: "quiet" };
  const folder = fileButton("Choose a folder", chosenFolder, { webkitdirectory: true }, quiet);
  const more = fileButton(addingLabel, chosen(true), {}, quiet);

  function chosenFolder(files) {
    const found = files.map((file) => ({ file, path: file.webkitRelativePath }));
    take(() => [folderLog(found[0]?.path.split("/")[0] ?? "The folder", found)]);
  }

  function show(name, files) {
    zone.classList.toggle("filled", Boolean(name));
    fill(text, breakable(name || label));
    fill(hint, files ? sizeWords(files) : name ? "Stored" : "Drop files or a folder, or click to choose");
    more.hidden = !files;
  }

  show();
  return { element: zone, buttons: element("div.row.small", {}, folder, more), show };
}

function sizeWords(files) {
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const size = bytes < 1e6 ? `${significant(bytes / 1e3)} kB` : `${significant(bytes / 1e6)} MB`;
  return files.length > 1 ? `${counted(files.length, "file")}, ${size}` : size;
}
