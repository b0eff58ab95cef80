// One named model: its history, the version that is selected in it, and the moves of its aliases.
import { button, card, element, errorNote, fill, longTable } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { get, post } from "./api.js";
import { link, moment, outcome, present, title } from "./controls.js";
import { aliasBadges } from "./nights.js";
import { timelineCard } from "./timeline.js";
import { versionCards } from "./version.js";

const MOST_NIGHTS = 20_000;

/** `reference` is a name, or NAME@VERSION to select that version. */
export async function modelView(view, signal, reference) {
  const [name, which = "latest"] = reference.split("@");
  const [model, { nights, moves, total }] = await Promise.all(
    ["", `/timeline?limit=${MOST_NIGHTS}`].map((part) => get(`models/${name}${part}`, signal)),
  );
  nights.reverse();
  const area = element("div.stack");
  const { element: status, attempt } = outcome();
  const timeline = nights.length > 0 && timelineCard(nights, moves, choose, signal);
  let asked;

  async function choose(version) {
    history.replaceState(null, "", `#/models/${name}@${version}`);
    timeline.select(version);
    await open(version);
    // On a small screen, what was opened would lie unseen below.
    if (area.getBoundingClientRect().top > innerHeight - 120) area.firstChild.scrollIntoView({ block: "center" });
  }

  async function open(wanted) {
    asked = wanted;
    area.ariaBusy = "true";
    try {
      const version = await get(`models/${name}/versions/${wanted}`, signal);
      if (asked !== wanted) return;
      timeline.select(version.version);
      fill(area, versionCards(version, signal, actions(version)), status);
    } catch (error) {
      if (asked === wanted) fill(area, errorNote(error));
    }
    area.ariaBusy = "false";
  }

  function actions({ version, has_files, check }) {
    const at = nights.findIndex((night) => night.version === version);
    const step = (label, night) => button(label, () => choose(night.version), { disabled: !night });
    const deployable = has_files && model.aliases.deployed !== version;
    const deploying =
      deployable &&
      button(check && check.verdict !== "within" ? "Deploy anyway" : "Deploy", () =>
        attempt(() => deploy(version)),
      );
    const steps = element("div.row", {}, step("Earlier", nights[at - 1]), step("Later", nights[at + 1]));
    return element("div.row", {}, deploying, steps);
  }

  async function deploy(version) {
    if (!confirm(`Move ${name}@deployed to version ${version}, whatever its check says?`)) return;
    await post(
      `models/${name}/aliases/deployed`,
      { version, expected: model.aliases.deployed ?? 0 },
      { method: "PUT" },
    );
    await modelView(view, signal, `${name}@${version}`);
  }

  const shown =
    total > nights.length ? `, of which the last ${nights.length.toLocaleString("en-US")} are shown` : "";
  const settings = `${counted(total, "version")}${shown} · threshold ${model.threshold}`;
  const heading = element(
    "div.row",
    {},
    title(name),
    aliasBadges(model.aliases),
    element("span.muted", {}, settings),
  );
  present(view, heading, timeline.element, area, moves.length > 0 && movesCard(name, moves));
  if (timeline) await open(which);
}

function movesCard(name, moves) {
  const version = (number, absent) => (number === null ? absent : link(`models/${name}@${number}`, `${number}`));
  const cells = (move) => [
    move.alias,
    version(move.previous, "–"),
    version(move.version, "removed"),
    move.job ? "its push" : "hand",
    moment(move.at),
  ];
  return card(
    "Promotions",
    "Every move of an alias, the latest first.",
    longTable(["Alias", "From", "To", "By", "When"], moves, 5, cells),
  );
}
