// One version of a model: what became of it, and its check.
import { comparisonCards } from "../drawing/comparison.js";
import { badge, breakable, element } from "../drawing/dom.js";
import { scopeWords } from "../drawing/heading.js";
import { comparisonSummary } from "./comparison.js";
import { link, moment } from "./controls.js";
import { explanationArea } from "./explaining.js";
import { withRewordedWarnings } from "./messages.js";

export function versionCards(version, signal, actions) {
  const { model, name, check, aliases, circuit, has_files, created_at } = version;
  const own = `${model}@${version.version}`;
  const names = check && { p: `${model}@${check.baseline}`, q: own };
  const heading = element(
    "h2",
    {},
    link(`models/${own}`, own),
    name && element("span.muted", {}, " ", breakable(name)),
  );
  const origin = [
    moment(created_at),
    check
      ? [" · checked as q against ", link(`models/${names.p}`, names.p), `, on the ${check.on}`]
      : " · not checked",
    circuit && has_files && [" · ", link(`circuits/${circuit}`, "its circuit")],
  ];
  const head = element(
    "section.card.version",
    { "aria-label": "Version" },
    element(
      "div.row.spread",
      {},
      element(
        "div.row",
        {},
        heading,
        aliases.map((alias) => badge(alias, "accent")),
      ),
      actions,
    ),
    element("p", {}, fateWords(version), " ", check && scopeWords(check, check.condition)),
    element("p.muted.small", {}, origin),
  );
  if (!check) return head;
  const explanation =
    has_files && explanationArea({ id: version.job, request: check }, check, () => false, signal);
  return [head, comparisonCards(withRewordedWarnings(check, names), check.threshold), explanation];
}

function fateWords({ promote, promoted, stale, check, has_files }) {
  const dropped = has_files ? "" : " Its files are no longer kept.";
  if (promoted)
    return `Promoted to ${promote}${check ? ", since it passed its check" : ", as the first version"}.${dropped}`;
  if (!promote) return `Its push asked for no promotion.${dropped}`;
  const reasons = { exceeds: "it is above the threshold", undecided: "its check is undecided" };
  const reason = stale ? "its baseline had moved meanwhile" : (reasons[check?.verdict] ?? "it was not checked");
  return `Not promoted to ${promote}, since ${reason}.${dropped}`;
}

export function versionSummary({ model, version, promote, promoted, check }) {
  const fate = promoted ? ", promoted" : ", not promoted";
  const parts = [`${model}@${version}${promote ? fate : ""}`, check && comparisonSummary(check)];
  return parts.filter(Boolean).join(" · ");
}
