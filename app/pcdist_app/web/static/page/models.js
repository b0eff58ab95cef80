// The named models, each with its latest check.
import { badge, breakable, element, fill, table, tableRow } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { passBadge } from "../drawing/scale.js";
import { get } from "./api.js";
import { link, moment, title } from "./controls.js";
import { aliasBadges, nightWords } from "./nights.js";
import { pushCard } from "./pushing.js";
import { kept, livePages } from "./view.js";

const NO_MODELS = "There are no models yet. A model is a name for one robot's runs, and its history grows here.";

export const modelsView = kept(() => {
  const body = element("tbody");
  const list = table(["Model", "Latest check", "Aliases", "Last push"], body);
  const empty = element("p", {}, NO_MODELS);
  const pages = livePages((query) => get(`models?${query}`), draw, list, empty);

  function draw({ items, total }) {
    fill(body, items.map(modelRow));
    list.hidden = total === 0;
    empty.hidden = total > 0;
  }

  const parts = [title("Models"), element("div.card.list.models", {}, pages.element), pushCard(null, open)];
  return { parts, follow: pages.follow };
});

function open(name) {
  if (location.hash === "#/models") location.hash = `#/models/${name}`;
}

function modelRow({ name, versions, aliases, latest, refusal }) {
  const small = (text) => element("span.muted.small", {}, text);
  const check = latest?.verdict ? [passBadge(latest), small(nightWords(latest))] : badge("Not checked");
  return tableRow(
    [link(`models/${name}`, breakable(name)), small(counted(versions, "version"))],
    refusal ? [badge("Push refused", "bad"), small(refusal.name)] : check,
    element("div.row", {}, aliasBadges(aliases)),
    (refusal || latest) && moment(refusal?.at ?? latest.created_at),
  );
}
