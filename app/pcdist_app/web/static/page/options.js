// The options of a comparison, folded away. The service checks their values.
import { element } from "../drawing/dom.js";

const NUMBER = { type: "number", min: 0, step: "any" };
const FIELDS = {
  tolerance: ["Tolerance", "The widest interval that you accept.", { ...NUMBER, placeholder: "0.000001" }],
  threshold: ["Threshold", "Stop once L1 is surely on one side.", { ...NUMBER, max: 2, placeholder: "none" }],
  time_limit: ["Time limit", "Seconds of computing.", { ...NUMBER, placeholder: "600" }],
  variables: ["Variables", "Only these, separated by commas.", { placeholder: "all" }],
  given: ["Given", 'Only where this holds: {"grasp": "top"}', { placeholder: "everywhere" }],
  more: ["More options", 'Such as {"drop": ["time"]} for tables.', { placeholder: "none" }],
};

/** `values()` gives the options that are filled in, as the API names them. */
export function optionsPanel() {
  const inputs = {};
  const labels = Object.entries(FIELDS).map(([name, [label, hint, attributes]]) => {
    inputs[name] = element("input", { ...attributes, spellcheck: "false", autocapitalize: "off" });
    return element("label", {}, label, inputs[name], element("small", {}, hint));
  });
  const panel = element("details", {}, element("summary", {}, "Options"), element("div.fields", {}, labels));

  function values() {
    const faulty = Object.values(inputs).find((input) => !input.validity.valid);
    if (faulty) throw refusal(faulty.labels[0].firstChild.data, faulty.validationMessage);
    const filled = Object.entries(inputs).filter(([, input]) => input.value.trim());
    const { more, ...named } = Object.fromEntries(filled.map(([name, input]) => [name, read(name, input)]));
    if (more !== undefined && !JSON.stringify(more).startsWith("{"))
      throw refusal(FIELDS.more[0], "Give a JSON object.");
    return { ...more, ...named };
  }

  function read(name, { type, value }) {
    if (type === "number") return Number(value);
    if (name === "variables" && !value.trim().startsWith("["))
      return value
        .split(",")
        .map((word) => word.trim())
        .filter(Boolean);
    try {
      return JSON.parse(value, exactIntegers);
    } catch (error) {
      throw refusal(FIELDS[name][0], `This is not JSON: ${error.message}`);
    }
  }

  function refusal(label, cause) {
    panel.open = true;
    return new Error(`${label}: ${cause}`);
  }

  return { element: panel, values };
}

/** A label's hash has more digits than a number of JavaScript holds, and is also taken as a string. */
function exactIntegers(key, value, { source } = {}) {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
}
