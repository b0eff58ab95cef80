// One side of the comparison's form: its files or the name of something stored, and how its table is read.
import { element, sideMark } from "../drawing/dom.js";
import { checkedReference, referenceField } from "./names.js";
import { tablePanel } from "./options.js";
import { dropZone } from "./zone.js";

/** `take(side, find, adding)` is called with a function that gives the logs that the user brought. */
export function formSide(name, label, take) {
  const table = tablePanel(`${name}_`);
  const look = { tone: name, mark: sideMark(name), label, more: "Add files to this log" };
  const zone = dropZone(look, (find, adding) => take(side, find, adding));
  const stored = referenceField(name, {
    placeholder: "or arm@deployed, or an id",
    "aria-label": `Stored ${name}`,
    oninput: () => side.hold(null, stored.input.value),
  });
  const parts = [zone.element, stored.element, zone.buttons, table.element];
  const side = {
    name,
    table,
    element: element("div.form-side", { role: "group", "aria-label": `Side ${name}` }, parts),
    hold(log, reference = "") {
      if (stored.input.value !== reference) stored.input.value = reference;
      Object.assign(side, { log, reference, shownName: log?.name ?? reference.trim() });
      zone.show(side.shownName, log?.files);
      table.element.hidden = Boolean(reference.trim());
    },
    fields: () => (side.log ? table.values() : { [name]: checkedReference(side.shownName) }),
    files: () => (side.log?.files ?? []).map(({ file, path }) => [name, file, path]),
  };
  return side;
}

/** With the way that each table is read. */
export function swapSides(sides) {
  const held = sides.map(({ log, reference, table }) => ({ log, reference, texts: table.texts() })).reverse();
  sides.forEach((side, at) => {
    side.hold(held[at].log, held[at].reference);
    side.table.set(held[at].texts);
  });
}
