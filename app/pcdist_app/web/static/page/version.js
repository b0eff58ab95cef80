// One version of a model: what holds for it now, how that came about, what can be done with it, and its check.
import { causesCard } from "../drawing/causes.js";
import { checkCards, checkSummary, runCausesCard } from "../drawing/check.js";
import { comparisonCards, comparisonSummary } from "../drawing/comparison.js";
import { advice, badge, breakable, card, element, fill } from "../drawing/dom.js";
import { scopeWords } from "../drawing/heading.js";
import { passBadge, VERDICTS } from "../drawing/scale.js";
import { verdictWords } from "../drawing/verdicts.js";
import { get, post, remove, unlessGone } from "./api.js";
import { baselineActions } from "./baseline.js";
import { link, moment } from "./controls.js";
import { explanationArea } from "./explaining.js";
import { withRewordedWarnings } from "./messages.js";
import { tagWords } from "./nights.js";
import { live, outcome } from "./view.js";

/** `show(version, model, moves, steps)` may be called again and again. Without a `model`, the version is deleted. */
export function versionPanel(signal, refresh, afterDeleting = () => {}) {
  const { element: status, action, clear } = outcome(refresh);
  const top = element("div.row.spread");
  const controls = element("div.row");
  const words = element("div.words");
  const checked = element("div.stack");
  const head = element("section.card.version", { "aria-label": "Version" }, top, words, controls, status);
  const panel = element("div.stack", {}, head, checked);
  let job;

  function actions(shown, { name, aliases }) {
    const { version, has_files, check } = shown;
    const path = `models/${name}`;
    const move = { version, expected: aliases.deployed ?? 0 };
    const hasFailed = check && check.verdict !== "within";
    return [
      action(
        hasFailed ? "Deploy anyway" : "Deploy",
        () => post(`${path}/aliases/deployed`, move, { method: "PUT" }),
        {
          doing: "Deploying…",
          question: `Move ${name}@deployed to version ${version}${hasFailed ? ", although it did not pass its check" : ""}?`,
          hidden: !has_files || aliases.deployed === version,
        },
      ),
      baselineActions(shown, action),
      action("Delete", () => remove(`${path}/versions/${version}`).then(afterDeleting), {
        doing: "Deleting…",
        question: `Delete ${name}@${version} and its check? This cannot be undone.`,
        look: "danger",
      }),
    ];
  }

  function show(version, model, moves, steps) {
    panel.hidden = !version;
    if (!version) return;
    fill(top, versionHeading(version), steps && element("div.row", {}, steps));
    const present = model ? aliasWords(version, moves) : ["This version has been deleted."];
    const scope = version.check && scopeWords(version.check, version.check.condition);
    const sentences = [
      ...present,
      pushWords(version),
      model && version.accepted && version.dataset && "It counts as healthy.",
      scope,
    ].map((sentence) => [sentence, " "]);
    fill(words, element("p", {}, sentences), element("p.muted.small", {}, origin(version)));
    fill(controls, model && actions(version, model));
    // A check never changes, so its plots stay as they are.
    if (version.job === job) return;
    job = version.job;
    clear();
    fill(checked, version.check && checkCardsOf(version, signal));
  }

  return { element: panel, show };
}

/** The result of a push says how things stood then, so its version is looked up. */
export function pushedVersion(pushed, signal) {
  const path = `models/${pushed.model}`;
  const paths = [`${path}/versions/${pushed.version}`, path, `${path}/moves`];
  const panel = versionPanel(signal, () => current.refresh());
  const current = live(() => Promise.all(paths.map((each) => unlessGone(get(each)))), draw, panel.element);
  function draw([version, model, moves]) {
    if (version?.job === pushed.job) panel.show(version, model, moves.items);
    else panel.show({ ...pushed, aliases: [] });
  }
  current.follow(signal);
  return current.element;
}

function versionHeading({ model, version, name, aliases, check }) {
  const own = `${model}@${version}`;
  const heading = element(
    "h2",
    {},
    link(`models/${own}`, own),
    name && element("span.muted", {}, " ", breakable(name)),
  );
  return element(
    "div.row",
    {},
    heading,
    check && passBadge(check),
    aliases.map((alias) => badge(alias, "accent")),
  );
}

function origin(version) {
  const { model, check, circuit, has_files, date } = version;
  const other = check && `${model}@${check.baseline}`;
  const against = check?.history
    ? ` · checked against ${check.history.runs} healthy runs`
    : check && [" · checked as q against ", link(`models/${other}`, other), `, on the ${check.on}`];
  return [
    moment(date ?? version.created_at),
    tagWords(version).map((tag) => ` · ${tag}`),
    against ?? " · not checked",
    circuit && has_files && [" · ", link(`circuits/${circuit}`, "its circuit")],
    !has_files && " · its files are no longer kept",
  ];
}

/** Wear and a circuit that does not fit come first, since either fails a version that the rest would pass. */
function checkCardsOf({ model, version, check, job, has_files }, signal) {
  const { history, wear = [], circuit } = check;
  const remedy = "accept this version. If you changed it on purpose, start the baseline anew from this version";
  const { found, step } = verdictWords("push", "wear", check);
  const worn = [element("p", {}, found), advice(step)];
  const misfits = circuit?.verdict === "exceeds" ? circuit.new.causes : [];
  const besides = [
    wear.length > 0 && runCausesCard("Slow wear", wear, worn),
    circuit && fitCard(circuit),
    misfits.length > 0 && causesCard("Where its circuit, p, differs from its log, q", misfits),
  ];
  const hasOtherFault = wear.length > 0 || (circuit?.verdict ?? "within") !== "within";
  if (history)
    return [
      besides,
      checkCards(withRewordedWarnings({ ...history, warnings: check.warnings, hasOtherFault }), remedy),
    ];
  // The causes of those two come last, and the verdict may be theirs.
  const causes = check.causes.slice(0, check.causes.length - wear.length - misfits.length);
  const compared = { ...check, causes, hasOtherFault, verdict: hasOtherFault ? null : check.verdict };
  const names = { p: `${model}@${check.baseline}`, q: `${model}@${version}` };
  const explanation = has_files && explanationArea({ id: job, request: check }, check, () => false, signal);
  return [besides, comparisonCards(withRewordedWarnings(compared, names), check.threshold), explanation];
}

function fitCard({ verdict, text }) {
  return card(
    "Does its circuit describe its log?",
    null,
    element(`p.note.${VERDICTS[verdict].tone}`, {}, text),
    verdict !== "within" && advice(verdictWords("push", verdict, {}).step),
  );
}

/** For each alias that ever pointed here, what its last move to or from here means. `moves` are the latest first. */
function aliasWords({ version }, moves) {
  const own = moves.filter((move) => [move.version, move.previous].includes(version));
  return [...Map.groupBy(own, (move) => move.alias)].map(([alias, [move]]) => {
    if (move.version === version)
      return [`It is ${alias} now, ${move.job ? "by its push" : "by hand"}, since `, moment(move.at), "."];
    const end = move.version === null ? "that alias was removed" : `version ${move.version} took its place`;
    return [`It was ${alias} until `, moment(move.at), `, when ${end}.`];
  });
}

function pushWords({ promote, promoted, accept, stale, check }) {
  if (accept) return `Its push accepted it${promoted ? " and promoted it" : ""}, whatever its check says.`;
  if (promoted) return `Its push promoted it${check ? ", since it passed its check" : " as the first version"}.`;
  if (!promote) return "Its push asked for no promotion.";
  const reasons = { exceeds: "it failed its check", undecided: "its check was undecided" };
  const reason = stale ? "its baseline had moved meanwhile" : (reasons[check?.verdict] ?? "it was not checked");
  return `Its push did not promote it, since ${reason}.`;
}

export function versionSummary({ model, version, promote, promoted, check }) {
  const fate = promoted ? ", promoted by its push" : ", not promoted by its push";
  const parts = [
    `${model}@${version}${promote ? fate : ""}`,
    check && (check.history ? checkSummary(check.history) : comparisonSummary(check)),
    check?.wear?.length && "slow wear",
  ];
  return parts.filter(Boolean).join(" · ");
}
