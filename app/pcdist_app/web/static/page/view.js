// How every view loads, stays current, shows a wait, and puts an error beside the control that caused it.
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { pause } from "./api.js";

const REFRESH_MILLISECONDS = 1500;
const PAGE_SIZE = 25;

/** Fills a view, and moves a keyboard or a screen reader to its heading. */
export function present(view, ...children) {
  fill(view, children).querySelector("h1").focus({ preventScroll: true });
}

/** A view that is made once, so that all is as the user left it. `make()` gives `{ parts, follow }`. */
export function kept(make) {
  let made;
  return (view, signal) => {
    made ??= make();
    present(view, made.parts);
    return made.follow?.(signal);
  };
}

export function waiting(doing) {
  return element("p.waiting", { role: "status" }, doing);
}

/**
 * Keeps `children` current. While `follow(signal)` runs, `load()` is asked again and again, and `draw` gets each
 * answer that is new. `refresh()` asks at once. What cannot be loaded any more is dimmed, under the reason.
 */
export function live(load, draw, ...children) {
  const trouble = element("div", {}, waiting("Loading…"));
  const body = element("div.stack", { hidden: true }, children);
  let drawn, failure;
  let turn = 0;

  async function ask() {
    const mine = ++turn;
    const { state, error } = await load().then(
      (state) => ({ state }),
      (error) => ({ error }),
    );
    if (mine !== turn) return;
    // It goes by itself, so it needs no word of its cure. Told again, it would be read out again.
    if (!error || error.message !== failure?.message)
      fill(trouble, error && errorNote({ message: error.message, action: error.action }));
    failure = error;
    body.ariaBusy = error ? "true" : null;
    body.hidden = error ? body.hidden || error.status === 404 : false;
    const text = JSON.stringify(state);
    if (error || text === drawn) return;
    drawn = text;
    draw(state);
  }

  function refresh() {
    body.ariaBusy = "true";
    return ask();
  }

  async function follow(signal) {
    await refresh();
    for (;;) {
      // To ask again without a key would open its dialog again.
      await (failure?.status === 401 ? failure.cured : pause(REFRESH_MILLISECONDS));
      if (signal.aborted) return;
      if (!document.hidden) await ask();
    }
  }

  return { element: [trouble, body], refresh, follow };
}

/** A live list with buttons that turn its pages. `getPage(query)` loads one. */
export function livePages(getPage, draw, ...children) {
  let offset = 0;
  const position = element("span.muted.small");
  const newer = button("Newer", () => turn(Math.max(offset - PAGE_SIZE, 0)));
  const older = button("Older", () => turn(offset + PAGE_SIZE));
  const pager = element("div.row", {}, newer, older, position);
  const list = live(() => getPage(`offset=${offset}&limit=${PAGE_SIZE}`), show, children, pager);

  function turn(to) {
    offset = to;
    return list.refresh();
  }

  function show(page) {
    const end = page.offset + page.items.length;
    position.textContent = page.items.length ? `${page.offset + 1}–${end} of ${page.total}` : "";
    newer.disabled = page.offset === 0;
    older.disabled = end >= page.total;
    pager.hidden = newer.disabled && older.disabled;
    draw(page);
  }

  return { ...list, turn };
}

/**
 * The place beside some controls that says what goes on, or what went wrong. `attempt(work, doing)` runs one
 * piece of work at a time. `refresh` follows even a refusal, which often means that the state has moved on.
 */
export function outcome(refresh) {
  const shown = element("div.outcome");
  let busy = false;

  async function attempt(work, doing) {
    if (busy) return;
    busy = true;
    fill(shown, waiting(doing));
    const failure = await Promise.resolve()
      .then(work)
      .then(() => null, errorNote);
    await refresh?.();
    fill(shown, failure);
    failure?.scrollIntoView({ block: "nearest" });
    busy = false;
  }

  /** A button whose work changes something in the service. With a `question`, the user is asked first. */
  function action(label, work, { doing, question, look = "", ...attributes }) {
    const onclick = () => (!question || confirm(question)) && attempt(work, doing);
    return button(label, onclick, { class: `writes ${look}`, ...attributes });
  }

  return { element: shown, attempt, action, clear: () => busy || fill(shown) };
}
