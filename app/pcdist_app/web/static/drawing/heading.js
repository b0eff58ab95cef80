// What was compared: the two names, and the part of them that was asked about.
import { breakable, element, sideMark } from "./dom.js";

const MOST_NAMED_VARIABLES = 12;

export function pairHeading(names) {
  const side = (name) => element("span.named", {}, sideMark(name), " ", breakable(names[name]));
  return element("h1.pair", { tabindex: -1 }, side("p"), element("span.muted", {}, " against "), side("q"));
}

export function runHeading(name) {
  return element("h1.pair", { tabindex: -1 }, breakable(name), element("span.muted", {}, " against healthy runs"));
}

/** A result's `condition` says how `given` was read. Empty if all was compared. */
export function scopeWords({ variables, given }, condition, most = MOST_NAMED_VARIABLES) {
  const rest = variables?.length > most ? ` and ${variables.length - most} more` : "";
  const parts = [
    variables && `in ${variables.slice(0, most).join(", ")}${rest}`,
    condition ? `given that ${condition}` : given && `given ${JSON.stringify(given)}`,
  ].filter(Boolean);
  return parts.length ? `Only ${parts.join(", and ")}.` : "";
}
