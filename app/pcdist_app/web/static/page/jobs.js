// The list of jobs, kept up to date.
import { breakable, element, fill, table, tableRow } from "../drawing/dom.js";
import { scopeWords } from "../drawing/heading.js";
import { counted, duration } from "../drawing/numbers.js";
import { get, isFinished, post } from "./api.js";
import { link, moment, title } from "./controls.js";
import { cancelExplanation } from "./explaining.js";
import { kindOf } from "./kinds.js";
import { displayName, distinctNames, withFiles } from "./names.js";
import { statusBadge } from "./progress.js";
import { kept, livePages, outcome } from "./view.js";

const MOST_NAMES = 3;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const HEADINGS = ["Job", "Status", "Result", "Computing", "Created"];

export const jobsView = kept(() => {
  let rows = new Map();
  const body = element("tbody");
  const choices = [element("option", { value: "" }, "all"), STATUSES.map((name) => element("option", {}, name))];
  const filter = element("select", { onchange: () => pages.turn(0) }, choices);
  const list = table([...HEADINGS, element("span.unseen", {}, "Action")], body);
  const empty = element("p.muted", {}, "There are no jobs here.");
  const getPage = (query) => get(`jobs?${query}${filter.value && `&status=${filter.value}`}`);
  const pages = livePages(getPage, draw, list, empty);

  /** Rows are changed in place, so that a link or a button keeps the keyboard's focus. */
  function draw(page) {
    const before = rows;
    rows = new Map(page.items.map((job) => [job.id, before.get(job.id) ?? jobRow(job, pages.refresh)]));
    for (const [id, row] of before) if (!rows.has(id)) row.element.remove();
    page.items.forEach((job, at) => {
      const row = rows.get(job.id);
      row.show(job);
      if (body.children[at] !== row.element) body.insertBefore(row.element, body.children[at] ?? null);
    });
    empty.hidden = page.items.length > 0;
  }

  const heading = element("div.row.spread", {}, title("Jobs"), element("label.inline", {}, "Status", filter));
  return { parts: [heading, element("div.card.list.jobs", {}, pages.element)], follow: pages.follow };
});

function jobRow(first, refresh) {
  const [state, result, seconds] = ["span", "span", "span.muted"].map((tag) => element(tag));
  const { name, summary } = kindOf(first);
  const subject = element("span.muted.small");
  withFiles(first).then((job) => fill(subject, breakable(subjectOf(job))));
  const { element: status, action } = outcome(refresh);
  const cancel = () => Promise.all([post(`jobs/${first.id}/cancel`), cancelExplanation(first.id)]);
  const stop = action("Cancel", cancel, { doing: "Cancelling…", look: "quiet" });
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
    [stop, status],
  ];
  return { element: tableRow(...cells), show };
}

function subjectOf(job) {
  const names = distinctNames(Object.values(job.files));
  if (kindOf(job).isPair && names.length === 2) return names.join(" against ");
  if (job.files.run) return `${displayName(job.files.run)} against ${counted(names.length - 1, "run")}`;
  const rest = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : "";
  const model = job.request?.model ? `${job.request.model}: ` : "";
  return model + names.slice(0, MOST_NAMES).join(", ") + rest;
}
