// The answer of a comparison, in the form that suits it: about two sources, or about two models.
import { columnCards } from "./causes.js";
import { distanceCard } from "./distance.js";
import { sourcesCard } from "./sources.js";

export function comparisonCards(comparison, threshold) {
  if (comparison.found) return [sourcesCard(comparison, comparison, threshold), columnCards(comparison)];
  const between = distanceCard(threshold);
  between.show(comparison);
  return [between.element, columnCards(comparison)];
}
