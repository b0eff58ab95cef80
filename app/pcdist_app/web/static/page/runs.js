// A place to bring several runs: each file is one, and so is each entry of a folder.
import { element, errorNote, fill } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { inOrder, logKey } from "./logs.js";
import { dropZone } from "./zone.js";

/** `runs` are logs, in the order of their names. `onChange` is called when the user brings others. */
export function runsField(label, onChange) {
  const failure = element("div");
  const zone = dropZone({ tone: "plain", label, more: "Add more runs" }, async (find, adding) => {
    try {
      const runs = (await find()).flatMap((log) => log.runs ?? log);
      if (runs.length) field.hold(adding ? [...field.runs, ...runs] : runs);
      onChange();
    } catch (error) {
      fill(failure, errorNote(error));
    }
  });
  const field = {
    element: element("div.form-side", { role: "group", "aria-label": label }, zone.element, zone.buttons, failure),
    runs: [],
    hold(runs) {
      field.runs = inOrder(runs, (run) => run.name, logKey);
      const [first, last] = [field.runs[0], field.runs.at(-1)];
      const name =
        first === last ? first?.name : `${counted(field.runs.length, "run")}: ${first.name} to ${last.name}`;
      zone.show(name, first && field.runs.flatMap((run) => run.files));
      fill(failure);
    },
  };
  return field;
}
