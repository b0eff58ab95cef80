// Builds elements. A string always becomes a text node, so users' text is never read as HTML.

/** element("a.button", { href, onclick }, "text"). Absent children and attributes are left out. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

export function card(title, hint, ...children) {
  const header = element("header", {}, element("h2", {}, title), hint && element("p.muted", {}, hint));
  return element("section.card", { "aria-label": title }, header, children);
}

export function badge(text, tone = "plain") {
  return element(`span.badge.${tone}`, {}, text);
}

export function warningNotes(warnings) {
  return warnings.map((warning) => element("p.note.warning", {}, element("strong", {}, "Warning: "), warning));
}

/** Whether it is a Problem from the service or an Error, the user reads its cause. */
export function errorNote(error) {
  return element("p.note.bad", { role: "alert" }, error.detail ?? error.message);
}

export function table(headings, body) {
  const head = element(
    "tr",
    {},
    headings.map((heading) => element("th", { scope: "col" }, heading)),
  );
  return element("table", {}, element("thead", {}, head), body);
}

export function tableRow(...cells) {
  return element(
    "tr",
    {},
    cells.map((cell) => element("td", {}, cell)),
  );
}

/** A bar that is `share` of its track long. The number stands beside it, so a screen reader skips it. */
export function bar(share, tone = "ink") {
  const length = element(`span.${tone}`, { style: `width: ${100 * share}%` });
  return element("span.bar", { "aria-hidden": "true" }, length);
}

/** Fills `parent` with the first items, and gives a button that adds more. */
export function inSteps(parent, items, step, make) {
  const more = button("", showMore, { class: "quiet" });
  function showMore() {
    const shown = parent.children.length;
    parent.append(...items.slice(shown, shown + Math.max(step, shown)).map(make));
    more.textContent = `Show more (${items.length - parent.children.length} left)`;
    more.hidden = parent.children.length === items.length;
  }
  showMore();
  return more;
}
