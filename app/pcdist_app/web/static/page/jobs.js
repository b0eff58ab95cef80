// The list of jobs, kept up to date.
import { breakable, button, element, errorNote, fill, table, tableRow } from "../drawing/dom.js";
import { scopeWords } from "../drawing/heading.js";
import { duration } from "../drawing/numbers.js";
import { get, isFinished, pause, post } from "./api.js";
import { link, moment, outcome, PAGE_SIZE, pager, present, title } from "./controls.js";
import { cancelExplanation } from "./explaining.js";
import { kindOf } from "./kinds.js";
import { distinctNames, withFiles } from "./names.js";
import { statusBadge } from "./progress.js";

const MOST_NAMES = 3;
const REFRESH_MILLISECONDS = 1500;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const HEADINGS = ["Job", "Status", "Result", "Computing", "Created"];

export async function jobsView(view, signal) {
  let offset = 0;
  let rows = new Map();
  const body = element("tbody");
  const trouble = element("div");
  const { element: status, attempt } = outcome();
  const choices = [element("option", { value: "" }, "all"), STATUSES.map((name) => element("option", {}, name))];
  const filter = element("select", { onchange: () => turn(0) }, choices);
  const pages = pager(turn);
  const empty = element("p.muted", { hidden: true }, "There are no jobs here.");
  const query = () => `jobs?offset=${offset}&limit=${PAGE_SIZE}${filter.value && `&status=${filter.value}`}`;
  const cancel = (job) =>
    attempt(() => Promise.all([post(`jobs/${job.id}/cancel`), cancelExplanation(job.id)]).then(refresh));

  function turn(to) {
    offset = to;
    attempt(refresh);
  }

  /** Rows are changed in place, so that a link or a button keeps the keyboard's focus. */
  async function refresh() {
    const asked = query();
    const page = await get(asked, signal);
    if (asked !== query()) return;
    const before = rows;
    rows = new Map(page.items.map((job) => [job.id, before.get(job.id) ?? jobRow(job, cancel)]));
    for (const [id, row] of before) if (!rows.has(id)) row.element.remove();
    page.items.forEach((job, at) => {
      const row = rows.get(job.id);
      row.show(job);
      if (body.children[at] !== row.element) body.insertBefore(row.element, body.children[at] ?? null);
    });
    pages.show(page);
    empty.hidden = page.items.length > 0;
    fill(trouble);
  }

  const list = table([...HEADINGS, element("span.unseen", {}, "Action")], body);
  const heading = element("div.row.spread", {}, title("Jobs"), element("label.inline", {}, "Status", filter));
  present(view, heading, trouble, status, element("div.card.list.jobs", {}, list, empty, pages.element));
  while (!signal.aborted) {
    await refresh().catch((error) => {
      if (error.status < 500) throw error;
      if (!trouble.hasChildNodes()) fill(trouble, errorNote(error));
    });
    await pause(REFRESH_MILLISECONDS);
  }
}

function jobRow(first, cancel) {
  const [state, result, seconds] = ["span", "span", "span.muted"].map((tag) => element(tag));
  const { name, summary } = kindOf(first);
  const subject = element("span.muted.small");
  withFiles(first).then((job) => fill(subject, breakable(subjectOf(job))));
  const stop = button("Cancel", () => cancel(first), { class: "quiet" });
  let whole;

  async function show(job) {
    fill(
      state,
      statusBadge(job),
      job.status === "running" && element("progress", { value: job.progress, "aria-label": "Progress" }),
    );
    fill(seconds, job.cached ? "cached" : job.seconds > 0 && duration(job.seconds));
    stop.hidden = isFinished(job);
    // The list leaves out a long result.
    if (summary && job.status === "succeeded" && !job.result)
      job = await (whole ??= get(`jobs/${job.id}`).catch(() => job));
    const words = job.error?.title ?? (job.result && summary?.(job.result));
    const scope = job.request
      ? scopeWords(job.request, job.result?.condition, MOST_NAMES)
      : "Perhaps only in part.";
    fill(result, words && [words, element("span.muted.small", {}, scope)]);
  }

  const cells = [
    [link(`jobs/${first.id}`, name), subject],
    state,
    result,
    seconds,
    moment(first.created_at),
    stop,
  ];
  return { element: tableRow(...cells), show };
}

function subjectOf(job) {
  const names = distinctNames(Object.values(job.files));
  if (kindOf(job).isPair && names.length === 2) return names.join(" against ");
  const rest = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : "";
  return names.slice(0, MOST_NAMES).join(", ") + rest;
}
