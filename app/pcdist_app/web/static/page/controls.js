// Parts that several views share.
import { button, element } from "../drawing/dom.js";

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

/** A day without a time is stored as midnight in UTC, and must stay that day in every zone. */
export function localDate(time) {
  return new Date(isWholeDay(time) ? time.slice(0, 19) : time);
}

export function isWholeDay(time) {
  return /T00:00:00(Z|\+00:00)$/.test(time);
}

export function timeWords(time, { short = false } = {}) {
  const timeStyle = short || isWholeDay(time) ? undefined : "short";
  return localDate(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

export function moment(time, style) {
  return element("time.muted", { datetime: time, title: timeWords(time) }, timeWords(time, style));
}
