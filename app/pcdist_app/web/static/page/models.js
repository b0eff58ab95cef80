// The named models, each with its latest check.
import { badge, breakable, element, fill, table, tableRow } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { verdictBadge } from "../drawing/scale.js";
import { get } from "./api.js";
import { link, moment, outcome, PAGE_SIZE, pager, present, title } from "./controls.js";
import { aliasBadges, nightWords } from "./nights.js";

export async function modelsView(view, signal) {
  const { element: status, attempt } = outcome();
  const body = element("tbody");
  const pages = pager((offset) => attempt(() => load(offset)));
  const list = table(["Model", "Latest check", "Aliases", "Last push"], body);
  const command = `pcdist models push arm tonight.csv --promote deployed --url ${location.href.split("/#")[0]}`;
  const words = "There are no models yet. Push each night's log under one name, and its history grows here.";
  const empty = element(
    "div.words",
    { hidden: true },
    element("p", {}, words),
    element("code.note.plain", {}, command),
  );

  async function load(offset) {
    const page = await get(`models?offset=${offset}&limit=${PAGE_SIZE}`, signal);
    fill(body, page.items.map(modelRow));
    list.hidden = page.total === 0;
    empty.hidden = page.total > 0;
    pages.show(page);
  }

  present(view, title("Models"), element("div.card.list.models", {}, status, list, empty, pages.element));
  await load(0);
}

function modelRow({ name, versions, aliases, latest }) {
  const small = (text) => element("span.muted.small", {}, text);
  const check = latest?.verdict
    ? [verdictBadge(latest, latest.threshold), small(nightWords(latest))]
    : badge("Not checked");
  return tableRow(
    [link(`models/${name}`, breakable(name)), small(counted(versions, "version"))],
    check,
    element("div.row", {}, aliasBadges(aliases)),
    latest && moment(latest.created_at),
  );
}
