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

export function sideMark(side) {
  return element(`span.side.${side}`, {}, side);
}

export function badge(text, tone = "plain") {
  return element(`span.badge.${tone}`, {}, text);
}

export function headline(label, value) {
  return element("dl.headline", {}, element("dt", {}, label), element("dd", {}, value));
}

/** From `[label, value]` pairs. One without a value is left out. */
export function facts(entries) {
  const fact = ([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value));
  return element("dl.facts", {}, entries.filter(([, value]) => value).map(fact));
}

/** A long name may then go on in the next line after a `_` or a `/`, and need not break inside a word. */
export function breakable(name) {
  return String(name)
    .split(/(?<=[_/])/)
    .map((part, at) => [at > 0 && element("wbr"), part]);
}

/** What to do about a verdict. */
export function advice(...words) {
  return element("p.note.accent", {}, element("strong", {}, "What to do: "), words);
}

export function warningNotes(warnings = []) {
  const coded = (text) => text.split(/`(\w+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part));
  return warnings.map((text) => element("p.note.warning", {}, element("strong", {}, "Warning: "), coded(text)));
}

/** An error may bring an `action` to offer, and `cured`, a promise of what to say once its cause has gone. */
export function errorNote({ message, action, cured }) {
  const note = element("p.note.bad", { role: "alert" }, message, action && [" ", action]);
  cured?.then((words) => note.replaceWith(element("p.note.good", { role: "status" }, words)));
  return note;
}

export function table(headings, body) {
  const head = headings.map((heading) => element("th", { scope: "col" }, heading));
  const whole = element("table", {}, element("thead", {}, element("tr", {}, head)), body);
  return element("div.scrolls", {}, whole);
}

export function tableRow(...cells) {
  const cell = (content) => element("td", {}, typeof content === "string" ? breakable(content) : content);
  return element("tr", {}, cells.map(cell));
}

/** A table of the first `step` items, and a button for more. `cells(item, at)` gives a row's cells. */
export function longTable(headings, items, step, cells) {
  const body = element("tbody");
  return [
    table(headings, body),
    inSteps(body, [...items.keys()], step, (at) => tableRow(...cells(items[at], at))),
  ];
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
