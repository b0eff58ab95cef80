// The service's messages in the page's terms: files by their names, and options by the labels of their fields.
import { duration } from "../drawing/numbers.js";

export const LABELS = {
  tolerance: "Tolerance",
  threshold: "Threshold",
  time_limit: "Time limit",
  variables: "Variables",
  given: "Given",
  rename: "Rename",
  learner: "Learner",
  group: "Episode column",
  outcome: "Outcome",
  better: "Better is",
  margin: "Margin",
  by: "Each on its own",
  significance: "Significance",
  date: "Date",
  tags: "Tags",
  topics: "Topics",
  rate: "Rows a second",
  label_hashes: "Label hashes",
  more: "More options",
  separator: "Separator",
  decimal: "Decimal mark",
  encoding: "Encoding",
  header: "Header",
  skip_lines: "Skip lines",
  sheet: "Sheet",
  drop: "Drop columns",
  drop_missing: "Drop incomplete rows",
  kinds: "Column kinds",
};

/** The files that this tab has shown. The service no longer knows the name of one that was deleted. */
export const NAMES_BY_ID = new Map();

const TERMS = new RegExp(
  [
    /(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)/, // The user's own text, which is matched so that it is passed over.
    /`([^`]+)`/,
    /(?<=^|; )([a-z_]+)(?:\.\S+)?(?=: (?:Input|Value|List|String) )/, // The place of a value that was refused.
    /(?<=^|\s)([pq])(?=[:,;']|\.?$|\.? [^−×>=])/, // A side, but not in a formula.
    /\b(\d{4,}) seconds/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
const FOR_PROGRAMS = /(?<=\. )[^.]*(?: \/v1\/|See \/docs|With curl|Idempotency-Key).*$/;

/** `names` has those of the files by their places, such as `p` or `circuits[2]`, where they are known. */
export function reworded(message, names = {}) {
  const file = (side) => (names.p === names.q ? names[side] && `${names[side]} (${side})` : names[side]) ?? side;
  function label(option, quoted) {
    const [, side, name] = option.match(/^(?:([pq])_)?(.*)$/s);
    const words = Object.hasOwn(LABELS, name) ? LABELS[name] : name;
    return (quoted ? `“${words}”` : words) + (side ? ` of ${file(side)}` : "");
  }
  return message
    .replace(FOR_PROGRAMS, "")
    .replace(/^In `file`: /, "")
    .replace(/Push healthy runs with `accept`.*/, "Press “Accept as healthy” on the versions that you trust.")
    .replace(/^There is no \w+ '([0-9a-f]{32})[^']*'.*/, (whole, id) =>
      NAMES_BY_ID.has(id) ? `'${NAMES_BY_ID.get(id)}' has been deleted. Add its file again to go on.` : whole,
    )
    .replace(
      /(\. )?`drop` (it|them|some|(?:the|those|a)\b[^.,;]*)/g,
      (_, stop, columns) => `${stop ? ". List" : "list"} ${columns} in \`drop\``,
    )
    .replace(TERMS, (whole, ticked, place, side, seconds) => {
      if (seconds) return duration(Number(seconds));
      const term = ticked ?? place ?? side;
      if (!term) return whole;
      return ["p", "q"].includes(term) ? file(term) : label(term, Boolean(ticked));
    })
    .replace(/[`“]?\b([a-z]+\[\d+\])[`”]?/g, (whole, place) => names[place] ?? whole)
    .replace(/ \(PCDIST_JOB_EXPIRY_SECONDS\)|Value error, /g, "")
    .trim();
}

/** The options that a message speaks of, such as `p_encoding`. */
export function optionsIn(message) {
  return [...message.matchAll(/`(\w+)`|(?:^|; )([a-z_]+)[.:]/g)].map(([, ticked, place]) => ticked ?? place);
}

export function withRewordedWarnings(result, names) {
  return result?.warnings ? { ...result, warnings: result.warnings.map((text) => reworded(text, names)) } : result;
}
