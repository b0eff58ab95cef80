// Where two circuits differ: the variables ranked, the top regions, and the plots.
import { bar, card, element, longTable, warningNotes } from "./dom.js";
import { mapCard } from "./map.js";
import { marginalsCard } from "./marginals.js";
import { significant, valueOrRange } from "./numbers.js";
import { regionsCard } from "./regions.js";

/** `beneath` is the comparison that it explains, if there is one. That has told the files' warnings. */
export function explanationCards(explanation, { fetchMap, beneath } = {}) {
  const { variables, map, warnings } = explanation;
  const hasValues = (name) => !Object.hasOwn(beneath?.empty ?? {}, name);
  const names = variables.map((marginal) => marginal.variable).filter(hasValues);
  // The circuits of two sources only illustrate them, so their distances would mislead.
  const measured = !beneath?.found;
  return element(
    "div.stack",
    {},
    beneath ? learnedNote(beneath) : warningNotes(warnings),
    measured && element("div.columns", {}, rankingCard(variables), regionsCard(explanation)),
    marginalsCard(variables, measured, beneath?.empty),
    map && hasValues(map.x.variable) && hasValues(map.y.variable) && mapCard(map, names, fetchMap),
  );
}

function learnedNote({ found, noise, circuit_side, outcome }) {
  if (!found && !noise) return null;
  const heading = found ? "For illustration" : "Where the models differ";
  const models = circuit_side ? "The circuit, and a model" : "Two models of one shape,";
  const shown = outcome ? "Models of p and q in all their variables" : `${models} fitted to the rows`;
  const words = found
    ? `${shown}. They also show differences that are only chance.`
    : `All of this includes the noise of retraining, about ${significant(noise.median)} in L1.`;
  return element("header.divider", {}, element("h2", {}, heading), element("p.muted", {}, words));
}

function rankingCard(variables) {
  const largest = Math.max(variables[0].l1, 1e-9);
  const cells = (marginal) => [marginal.variable, bar(marginal.l1 / largest), valueOrRange(marginal)];
  const hint = "The L1 distance of each variable on its own. The whole distance is at least as large.";
  const ranking = longTable(["Variable", element("span.unseen", {}, "Bar"), "L1"], variables, 8, cells);
  return card("Variables", hint, element("div.stack.ranking", {}, ranking));
}
