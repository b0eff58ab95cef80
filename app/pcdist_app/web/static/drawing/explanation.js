// Where two circuits differ: the variables ranked, the top regions, and the plots.
import { bar, card, element, inSteps, table, tableRow, warningNotes } from "./dom.js";
import { mapCard } from "./map.js";
import { marginalsCard } from "./marginals.js";
import { valueOrRange } from "./numbers.js";
import { regionsCard } from "./regions.js";

/** `told` are the warnings that the user has already seen. */
export function explanationCards(explanation, { fetchMap, told = [] } = {}) {
  const { variables, map, warnings } = explanation;
  const names = variables.map((marginal) => marginal.variable);
  return element(
    "div.stack",
    {},
    warningNotes(warnings.filter((warning) => !told.includes(warning))),
    element("div.columns", {}, rankingCard(variables), regionsCard(explanation)),
    marginalsCard(variables),
    map && mapCard(map, names, fetchMap),
  );
}

function rankingCard(variables) {
  const largest = Math.max(variables[0].l1, 1e-9);
  const body = element("tbody");
  const row = (marginal) => tableRow(marginal.variable, bar(marginal.l1 / largest), valueOrRange(marginal));
  const more = inSteps(body, variables, 8, row);
  const hint = "The L1 distance of each variable on its own. The whole distance is at least as large.";
  const ranking = table(["Variable", element("span.unseen", {}, "Bar"), "L1"], body);
  return card("Variables", hint, element("div.ranking", {}, ranking), more);
}
