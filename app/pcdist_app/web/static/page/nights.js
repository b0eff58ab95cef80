// A model's history in brief, in words and in the columns of its timeline. Nights are oldest first.
import { rarityWords } from "../drawing/check.js";
import { badge } from "../drawing/dom.js";
import { intervalEnds, significant } from "../drawing/numbers.js";

const GRAVITY = { exceeds: 3, undecided: 2, within: 1 };

export function aliasBadges(aliases) {
  return Object.entries(aliases).map(([alias, version]) => badge(`${alias}: ${version}`, "accent"));
}

export function nightWords(night) {
  if (!night.verdict) return "not checked";
  return sizeWords(night) + (night.wear ? ", and slow wear" : "");
}

export function tagWords({ tags = {} }) {
  return Object.entries(tags).map(([name, value]) => (value ? `${name}=${value}` : name));
}

function sizeWords(night) {
  if (night.p_value != null) return `p-value ${rarityWords(night.p_value)} among ${night.runs} healthy runs`;
  if (night.l1 == null) return "too few healthy runs";
  const [lower, upper] = intervalEnds(night);
  const range = night.upper - night.lower > night.upper / 1000 ? ` (${lower} to ${upper})` : "";
  return `L1 ${significant(night.l1)}${range}${night.noise == null ? "" : `, noise ${significant(night.noise)}`}`;
}

/** `count` nights with this version in their middle, or else the latest. */
export function nightsAround(nights, version, count) {
  const at = nights.findIndex((night) => night.version === version);
  const last = nights.length - count;
  const start = at < 0 ? last : Math.max(Math.min(at - Math.floor(count / 2), last), 0);
  return nights.slice(start, start + count);
}

/** At most `most` slots. One that holds several nights opens the gravest, and shows the gravest of each verdict. */
export function slotsOf(nights, most) {
  const size = Math.ceil(nights.length / most);
  return Array.from({ length: Math.ceil(nights.length / size) }, (_, at) => {
    const held = nights.slice(at * size, (at + 1) * size);
    const marked = [...Map.groupBy(held, (night) => night.verdict).values()].map((alike) => alike.reduce(graver));
    return { held, marked, night: marked.reduce(graver), columns: leastPValues(held) };
  });
}

function graver(one, other) {
  const lead = (GRAVITY[other.verdict] ?? 0) - (GRAVITY[one.verdict] ?? 0);
  return (lead || one.p_value - other.p_value || other.l1 - one.l1) >= 0 ? other : one;
}

function leastPValues(nights) {
  const least = new Map();
  for (const [name, p] of nights.flatMap((night) => Object.entries(night.columns))) {
    least.set(name, Math.min(p, least.get(name) ?? 1));
  }
  return least;
}

/** The columns that causes name, the most often named first. */
export function blamedColumns(nights) {
  const counts = new Map();
  for (const name of nights.flatMap((night) => Object.keys(night.columns)))
    counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts.keys()].sort((one, other) => counts.get(other) - counts.get(one));
}
