// Numbers as people read them.

function rounded(value, options) {
  const notation = value !== 0 && Math.abs(value) < 1e-4 ? "scientific" : "standard";
  return value
    .toLocaleString("en-US", { notation, ...options })
    .replace("E", "e")
    .replace(/^-/, "−");
}

export function significant(value, digits = 3, roundingMode = "halfExpand") {
  return rounded(value, { maximumSignificantDigits: digits, roundingMode });
}

export function percent(share, digits = 3) {
  return `${significant(100 * share, digits)}%`;
}

/** With all its digits, so that 1 − 1e-9 does not become 100%. */
export function confidenceWords(confidence) {
  return `${percent(confidence, 13)} confidence`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The digits that tell apart two numbers of this size that lie `gap` apart, and one more. */
export function digitsFor(size, gap) {
  return Math.min(Math.max(Math.ceil(Math.log10(size / gap)) + 1, 3) || 3, 17);
}

/** The two ends, rounded outwards, so that what is shown still holds the truth. */
export function intervalEnds({ lower, upper }) {
  const digits = Math.min(digitsFor(upper, upper - lower), 10);
  return [significant(lower, digits, "floor"), significant(upper, digits, "ceil")];
}

/** One number where the interval is too narrow to show in `digits`, and otherwise both ends. */
export function valueOrRange({ l1, lower, upper }, digits = 3) {
  if (upper - lower <= upper / 10 ** digits)
    return rounded(l1, { minimumSignificantDigits: l1 ? digits : 1, maximumSignificantDigits: digits });
  const shown = Math.min(digits, digitsFor(upper, upper - lower));
  if (upper < 1e-4) return `≤ ${significant(upper, 2, "ceil")}`;
  const low = lower < 1e-4 ? "0" : significant(lower, shown, "floor");
  return `${low} – ${significant(upper, shown, "ceil")}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${significant(Math.max(1000 * seconds, 1), 2)} ms`;
  if (seconds < 120) return `${significant(seconds, 2)} s`;
  if (seconds < 7200) return `${significant(seconds / 60, 2)} min`;
  return seconds < 172_800 ? `${significant(seconds / 3600, 2)} h` : `${significant(seconds / 86_400, 2)} days`;
}
