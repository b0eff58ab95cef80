// One named model: its history, the version that is selected in it, and its aliases.
import { button, card, element, errorNote, fill, longTable } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { get, post, remove, unlessGone } from "./api.js";
import { baselineCard } from "./baseline.js";
import { link, moment, title } from "./controls.js";
import { reworded } from "./messages.js";
import { aliasBadges } from "./nights.js";
import { pushCard } from "./pushing.js";
import { timelineCard } from "./timeline.js";
import { versionPanel } from "./version.js";
import { live, outcome, present } from "./view.js";

const MOST_NIGHTS = 20_000;

/** `reference` is a name, or NAME@VERSION to select that version. Without one, the view follows the latest. */
export function modelView(view, signal, reference) {
  let [name, which = "latest"] = reference.split("@");
  let known = {};
  const refresh = () => current.refresh();
  const facts = element("div.row");
  const absent = element("div");
  const timeline = timelineCard(choose, signal);
  const panel = versionPanel(signal, refresh, () => select("latest"));
  const baseline = baselineCard(name, refresh);
  const [lastRefusal, refused] = [element("div"), element("div")];
  const aliases = aliasesCard(name, refresh);
  const parts = [
    lastRefusal,
    timeline.element,
    absent,
    panel.element,
    baseline.element,
    pushCard(name, () => select("latest")),
    refused,
    aliases.element,
  ];
  const current = live(load, draw, parts);

  /** A long history is fetched again only when the model has changed. */
  async function load() {
    const model = await get(`models/${name}`);
    const stamp = JSON.stringify(model);
    if (stamp !== known.stamp) known = { stamp, ...(await get(`models/${name}/timeline?limit=${MOST_NIGHTS}`)) };
    const version = model.versions > 0 && (await unlessGone(get(`models/${name}/versions/${which}`)));
    return { ...known, model, version };
  }

  function draw({ model, version, moves, refusals, nights: newestFirst }) {
    const nights = newestFirst.toReversed();
    fill(facts, aliasBadges(model.aliases), element("span.muted", {}, countWords(model, nights)));
    timeline.show(nights, version?.version, { moves, refusals, baseline: model.baseline });
    baseline.show(model, nights, version);
    fill(
      lastRefusal,
      model.refusal &&
        element(
          "p.note.bad",
          {},
          "The latest push was refused, so nothing was checked. ",
          refusalWords(model.refusal),
        ),
    );
    fill(refused, refusals.length > 0 && refusalsCard(refusals));
    aliases.show(model, moves);
    fill(
      absent,
      version === null && errorNote({ message: `There is no ${name}@${which}. Choose a version above.` }),
    );
    const at = nights.findIndex((night) => night.version === version?.version);
    const step = (label, night) => button(label, () => choose(night.version), { disabled: !night });
    panel.show(version, model, moves, [step("Earlier", nights[at - 1]), step("Later", nights[at + 1])]);
  }

  function select(version) {
    which = version;
    if (!signal.aborted)
      history.replaceState(null, "", `#/models/${name}${which === "latest" ? "" : `@${which}`}`);
    return refresh();
  }

  async function choose(version) {
    await select(version);
    // On a small screen, what was opened would lie unseen below.
    if (panel.element.getBoundingClientRect().top > innerHeight - 120)
      panel.element.firstChild.scrollIntoView({ block: "center" });
  }

  present(view, element("div.row", {}, title(name), facts), current.element);
  return current.follow(signal);
}

/** A push may name a threshold of its own, so the model's may never have been used. */
function countWords({ versions, latest }, nights) {
  const shown =
    versions > nights.length ? `, of which the last ${nights.length.toLocaleString("en-US")} are shown` : "";
  const threshold = latest?.threshold == null ? "" : ` · last checked with a threshold of ${latest.threshold}`;
  return counted(versions, "version") + shown + threshold;
}

function refusalWords({ name, detail, job }) {
  return [name && `${name}: `, reworded(detail), job && [" ", link(`jobs/${job}`, "Open its job")]];
}

function refusalsCard(refusals) {
  const list = longTable(["When", "Why"], refusals, 3, (each) => [moment(each.at), refusalWords(each)]);
  return card("Refused pushes", "These made no version. Mend the cause, and push again.", list);
}

function aliasesCard(name, refresh) {
  const { element: status, action } = outcome(refresh);
  const deleting = outcome();
  const standing = element("div.stack");
  const past = element("div.stack");
  const version = (number, absent) => (number === null ? absent : link(`models/${name}@${number}`, `${number}`));

  function aliasRow([alias, expected], moves) {
    const path = `models/${name}/aliases/${alias}`;
    const back = action("Roll back", () => post(path, { version: "previous", expected }, { method: "PUT" }), {
      doing: "Rolling back…",
      question: `Move ${name}@${alias} back to where it stood before?`,
      "aria-label": `Roll back ${alias}`,
      hidden: !moves.find((move) => move.alias === alias)?.previous,
    });
    const removal = action("Remove", () => remove(path, { expected }), {
      doing: "Removing…",
      question: `Remove the alias ${alias}? Whatever loads ${name}@${alias} will then fail.`,
      "aria-label": `Remove ${alias}`,
      look: "danger",
    });
    const words = element("span", {}, element("strong", {}, alias), " is version ", version(expected));
    return element("div.row", {}, words, back, removal);
  }

  function show(model, moves) {
    const rows = Object.entries(model.aliases).map((entry) => aliasRow(entry, moves));
    fill(standing, rows.length ? rows : element("p.muted", {}, "No version is deployed."));
    const cells = (move) => [
      move.alias,
      version(move.previous, "–"),
      version(move.version, "removed"),
      move.job ? "its push" : "hand",
      moment(move.at),
    ];
    fill(past, moves.length > 0 && longTable(["Alias", "From", "To", "By", "When"], moves, 5, cells));
  }

  const deletion = deleting.action(
    "Delete this model",
    () => remove(`models/${name}`).then(() => location.replace("#/models")),
    {
      doing: "Deleting…",
      question: `Delete ${name} with all its versions and checks? This cannot be undone.`,
      look: "danger",
    },
  );
  const hint = "Where each alias points now, and every move, the latest first.";
  const parts = [
    card("Promotions", hint, standing, status, past),
    element("div.row", {}, deletion),
    deleting.element,
  ];
  return { element: parts, show };
}
