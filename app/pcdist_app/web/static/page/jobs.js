// The list of jobs, kept up to date.
import { button, element, errorNote, fill, table, tableRow } from "../drawing/dom.js";
import { counted, duration, significant, valueOrRange } from "../drawing/numbers.js";
import { get, isFinished, pause, post } from "./api.js";
import { moment, outcome, PAGE_SIZE, pager, present, title } from "./controls.js";
import { kindName } from "./job.js";
import { pairNames } from "./names.js";
import { statusBadge } from "./progress.js";

const REFRESH_MILLISECONDS = 1500;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const HEADINGS = ["Job", "Status", "Result", "Computing", "Created"];

export async function jobsView(view, signal) {
  let [offset, rows] = [0, new Map()];
  const [body, trouble, { element: status, attempt }] = [element("tbody"), element("div"), outcome()];
  const choices = [element("option", { value: "" }, "all"), STATUSES.map((name) => element("option", {}, name))];
  const filter = element("select", { onchange: () => turn(0) }, choices);
  const pages = pager(turn);
  const empty = element("p.muted", { hidden: true }, "There are no jobs here.");
  const query = () => `jobs?offset=${offset}&limit=${PAGE_SIZE}${filter.value && `&status=${filter.value}`}`;
  const cancel = (job) => attempt(() => post(`jobs/${job.id}/cancel`).then(refresh));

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
  const [subject, state, result, seconds] = ["span.muted.small", "span", "span", "span.muted"].map((tag) =>
    element(tag),
  );
  const link = element("a", { href: `#/jobs/${first.id}` }, kindName(first));
  const stop = button("Cancel", () => cancel(first), { class: "quiet" });
  subjectOf(first).then((text) => fill(subject, text));
  function show(job) {
    fill(
      state,
      statusBadge(job),
      job.status === "running" && element("progress", { value: job.progress, "aria-label": "Progress" }),
    );
    fill(result, summaryOf(job));
    fill(seconds, job.cached ? "cached" : job.seconds > 0 && duration(job.seconds));
    stop.hidden = isFinished(job);
  }
  return { element: tableRow([link, subject], state, result, seconds, moment(first.created_at), stop), show };
}

async function subjectOf(job) {
  if (!job.request?.q) return counted(job.inputs.length, "input");
  const { p, q } = await pairNames(job);
  return `${p} against ${q}`;
}

function summaryOf({ result, error }) {
  if (error) return error.title;
  if (result?.guarantee && result.upper !== undefined) return `L1 ${valueOrRange(result)}`;
  return (
    result?.p_value &&
    `${result.drifted ? "Drift" : "No sign of drift"}, p-value ${significant(result.p_value, 2)}`
  );
}
