// Options, folded away. The fold's line names those that are set. The service checks their values.
import { button, element, fill } from "../drawing/dom.js";
import { LABELS } from "./messages.js";
import * as typed from "./typed.js";

// A field has a `hint`, and either `choices` by value, or a `placeholder` and how to `read` its text.
const NUMBER = { read: typed.number, inputmode: "decimal" };
const MORE = { hint: "Any other of the API, as JSON.", placeholder: "none", read: typed.jsonObject };
const LEARNERS = ["jpt", "nyga", "gaussian_mixture", "chow_liu", "strudel", "strudel_mixture"];

export const CIRCUIT_FIELDS = {
  threshold: { ...NUMBER, hint: "The most L1 that passes.", placeholder: "none" },
  variables: { hint: "Only these, separated by commas.", placeholder: "all", read: typed.list },
  given: { hint: "Only where this holds: x=0.2..0.4, grasp=top", placeholder: "everywhere", read: typed.event },
  rename: { hint: "The second file's names, as the first has them.", placeholder: "spd=speed", read: typed.kinds },
  tolerance: { ...NUMBER, hint: "The widest interval that you accept.", placeholder: "0.000001" },
  time_limit: { ...NUMBER, hint: "Seconds of computing.", placeholder: "600" },
  label_hashes: {
    hint: 'For files with hashed labels: {"top": "-4029…"}',
    placeholder: "none",
    read: typed.jsonObject,
  },
};

const GROUP = { hint: "Its rows stay together.", placeholder: "found by its values" };
const QUESTION_FIELDS = {
  outcome: { hint: "Is this column better or worse, under the same conditions?", placeholder: "such as success" },
  better: { hint: "Of the outcome: high, low, or the good label.", placeholder: "high" },
  margin: { ...NUMBER, hint: "How much worse it may be. 0.05 is 5 points of a share.", placeholder: "automatic" },
  by: { hint: "Compare each label of this column. The worst decides.", placeholder: "such as robot" },
};

export const COMPARE_FIELDS = {
  ...CIRCUIT_FIELDS,
  ...QUESTION_FIELDS,
  group: GROUP,
  learner: {
    hint: "Compare its models of the tables.",
    choices: { "": "none: compare the rows", ...Object.fromEntries(LEARNERS.map((name) => [name, name])) },
  },
};

const RUN_FIELDS = {
  significance: { ...NUMBER, hint: "The share of healthy runs that may be called unusual.", placeholder: "0.02" },
  variables: CIRCUIT_FIELDS.variables,
  group: GROUP,
};

export const CHECK_FIELDS = {
  ...RUN_FIELDS,
  rename: { ...CIRCUIT_FIELDS.rename, hint: "The run's names, as the healthy runs have them." },
};

export const PUSH_FIELDS = {
  date: { hint: "When it ran: 2026-03-01, or 2026-03-01T22:30+01:00", placeholder: "now" },
  tags: { hint: "Notes: commit=4f2a, robot=r2", placeholder: "none" },
  threshold: { ...NUMBER, hint: "Compare with one version, and pass at most this L1.", placeholder: "none" },
  ...RUN_FIELDS,
  ...QUESTION_FIELDS,
};

const TABLE_FIELDS = {
  separator: { choices: { "": "detect", ",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space" } },
  decimal: { choices: { "": "detect", ".": "point", ",": "comma" } },
  encoding: { choices: { "": "UTF-8 or UTF-16", cp1252: "cp1252 (Windows)", "latin-1": "latin-1" } },
  header: { choices: { "": "detect", true: "true: it has one", false: "false: it has none" } },
  skip_lines: { placeholder: "such as 1, 2", read: typed.list },
  sheet: { placeholder: "of a workbook" },
  drop: { placeholder: "such as a, b", read: typed.list },
  drop_missing: { choices: { "": "no", true: "yes" } },
  topics: { placeholder: "of a bag: /imu*", read: typed.list },
  rate: { ...NUMBER, placeholder: "of a bag" },
  kinds: { hint: "continuous, integer or symbolic", placeholder: "tool=symbolic", read: typed.kinds },
};

export function optionsPanel(fields) {
  return panel("Options", { ...fields, more: MORE });
}

export function tablePanel(prefix) {
  return panel("Table options", TABLE_FIELDS, prefix);
}

/**
 * `values()` gives the options that are set, as the API names them. `point(options)` unfolds and marks some.
 * `set(texts())` restores what was typed, and `set([])` clears it.
 */
function panel(heading, fields, prefix = "") {
  const controls = Object.entries(fields).map(([name, field]) => ({ name, ...field, input: control(field) }));
  const labels = controls.map(({ name, input, hint }) =>
    element("label", {}, LABELS[name], input, hint && element("small", {}, hint)),
  );
  const inUse = element("span.in-use");
  const reset = button("Clear", () => set([]), { class: "quiet", hidden: true });
  const summary = element("summary", {}, element("span", {}, heading), inUse);
  const folded = element("details", { oninput: update }, summary, element("div.fields", {}, labels), reset);
  const textOf = ({ input, choices }) => (choices ? input.value : input.value.trim());

  function update() {
    const used = controls.filter(textOf);
    const words = (each) => `${LABELS[each.name]}: ${each.choices?.[textOf(each)] ?? textOf(each)}`;
    fill(
      inUse,
      used.map((each) => element("span.badge.accent", {}, words(each))),
    );
    reset.hidden = used.length === 0;
    point([]);
  }

  function set(texts) {
    controls.forEach(({ input }, at) => (input.value = texts[at] ?? ""));
    update();
  }

  function point(options) {
    for (const { name, input } of controls) {
      const meant = options.includes(prefix + name);
      input.ariaInvalid = meant ? "true" : null;
      folded.open ||= meant;
    }
  }

  function entry({ name, read = String, ...control }) {
    try {
      return [prefix + name, read(textOf(control))];
    } catch (error) {
      point([prefix + name]);
      throw new Error(`${LABELS[name]}: ${error.message}`);
    }
  }

  function values() {
    const { more, ...named } = Object.fromEntries(controls.filter(textOf).map(entry));
    return { ...more, ...named };
  }

  return { element: folded, values, point, set, texts: () => controls.map(textOf) };
}

function control({ choices, placeholder, inputmode }) {
  if (!choices) return element("input", { placeholder, inputmode, spellcheck: "false", autocapitalize: "off" });
  return element(
    "select",
    {},
    Object.entries(choices).map(([value, words]) => element("option", { value }, words)),
  );
}
