// From what is typed into a field to the value that the service takes. The forms are those of the command.
const NUMBER = String.raw`[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?`;
const ONE_NUMBER = new RegExp(`^${NUMBER}$`);
const RANGE = new RegExp(String.raw`^(${NUMBER})?\s*\.\.\s*(${NUMBER})?$`);

/** With a decimal point or a decimal comma. */
export function number(text) {
  if (!ONE_NUMBER.test(text) || !Number.isFinite(Number(text.replace(",", "."))))
    throw new Error(`“${text}” is no number.`);
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text))
    throw new Error(
      `“${text}” can be read in two ways. Write ${text.replace(",", "")} or ${text.replace(",", ".")}.`,
    );
  return Number(text.replace(",", "."));
}

export function json(text) {
  try {
    return JSON.parse(text, exactIntegers);
  } catch (error) {
    throw new Error(`This is not JSON: ${error.message}`);
  }
}

export function jsonObject(text) {
  if (!text.startsWith("{")) throw new Error("Give a JSON object, in braces.");
  return json(text);
}

/** Between commas, or as a JSON list. */
export function list(text) {
  if (text.startsWith('["')) return json(text);
  return text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
}

/** `tool=symbolic, count=integer`, or JSON. */
export function kinds(text) {
  return text.startsWith("{") ? json(text) : Object.fromEntries(assignments(text, "tool=symbolic"));
}

/** `x=0.2..0.4, grasp=top`, or JSON. Conditions on one variable are alternatives. */
export function event(text) {
  if (/^[{[]/.test(text)) return json(text);
  const choices = new Map();
  for (const [name, value] of assignments(text, "x=0.2..0.4, x=0.2.. or grasp=top")) {
    choices.set(name, [...(choices.get(name) ?? []), condition(value)]);
  }
  return Object.fromEntries([...choices].map(([name, each]) => [name, each.length > 1 ? each : each[0]]));
}

/** A comma parts two only if a name and `=` follow, so a value may hold one. */
function assignments(text, example) {
  return text
    .replace(/[,;]$/, "")
    .split(/[,;](?=[^,;=]+=)/)
    .map((part) => {
      const [, name, value] = part.match(/^([^=]+)=(.+)$/) ?? [];
      if (!name || /\s[<>!]$|^[^<]*[<>!]$/.test(name)) throw new Error(`Write “${part.trim()}” like ${example}.`);
      return [name.trim(), value.trim()];
    });
}

function condition(text) {
  const [range, min, max] = text.match(RANGE) ?? [];
  if (range) return { min: min && number(min), max: max && number(max) };
  if (ONE_NUMBER.test(text)) return number(text);
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return /^["{[]/.test(text) ? json(text) : text;
}

/** A label's hash has more digits than a number of JavaScript holds, and is also taken as a string. */
function exactIntegers(key, value, { source } = {}) {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
}
