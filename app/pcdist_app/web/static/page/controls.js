// Parts that several views share.
import { button, element, errorNote, fill } from "../drawing/dom.js";

/** Fills a view, and moves a keyboard or a screen reader to its heading. */
export function present(view, ...children) {
  fill(view, children).querySelector("h1").focus({ preventScroll: true });
}

export function title(text) {
  return element("h1", { tabindex: -1 }, text);
}

export function openJob(job) {
  location.hash = `#/jobs/${job.id}`;
}

export function link(address, ...children) {
  return element("a", { href: `#/${address}` }, children);
}

/** A button that opens the dialog for files, and its hidden input. */
export function fileButton(label, take, attributes, buttonAttributes) {
  const onchange = () => {
    take([...input.files]);
    input.value = "";
  };
  const input = element("input", { type: "file", multiple: true, hidden: true, onchange, ...attributes });
  return element(
    "span",
    {},
    button(label, () => input.click(), buttonAttributes),
    input,
  );
}

export function moment(time) {
  const text = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return element("time.muted", { datetime: time }, text);
}

/** `attempt(work, doing)` runs one piece of work at a time. The element says what goes on, or what went wrong. */
export function outcome() {
  const shown = element("div");
  let busy = false;
  async function attempt(work, doing) {
    if (busy) return;
    busy = true;
    fill(shown, doing && element("p.muted", { role: "status" }, doing));
    try {
      await work();
      fill(shown);
    } catch (error) {
      fill(shown, errorNote(error));
    }
    busy = false;
  }
  return { element: shown, attempt };
}

export const PAGE_SIZE = 25;

/** Buttons that call `turn(offset)`. They stay in place, and so keep the keyboard's focus. */
export function pager(turn) {
  let offset = 0;
  const position = element("span.muted.small");
  const newer = button("Newer", () => turn(Math.max(offset - PAGE_SIZE, 0)));
  const older = button("Older", () => turn(offset + PAGE_SIZE));
  const row = element("div.row", { hidden: true }, newer, older, position);
  function show({ items, total, ...page }) {
    offset = page.offset;
    position.textContent = items.length ? `${offset + 1}–${offset + items.length} of ${total}` : "";
    newer.disabled = offset === 0;
    older.disabled = offset + items.length >= total;
    row.hidden = newer.disabled && older.disabled;
  }
  return { element: row, show };
}
