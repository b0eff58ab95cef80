// A model's baseline: the healthy runs that the next one is checked against.
import { FEWEST_RUNS } from "../drawing/check.js";
import { card, element, fill } from "../drawing/dom.js";
import { counted } from "../drawing/numbers.js";
import { post, remove } from "./api.js";
import { link, moment } from "./controls.js";
import { outcome } from "./view.js";

/** `show(model, nights, selected)` may be called again and again. A model of circuits alone has no baseline. */
export function baselineCard(name, refresh) {
  const { element: status, action } = outcome(refresh);
  const words = element("p");
  const list = element("div.row.baseline");

  function member({ version, date }) {
    const removal = action("×", () => remove(`models/${name}/baseline/${version}`), {
      doing: "Taking it out…",
      look: "quiet",
      "aria-label": `Take version ${version} out of the baseline`,
    });
    return element(
      "span.condition",
      {},
      link(`models/${name}@${version}`, `${version}`),
      " ",
      date && moment(date, { short: true }),
      " ",
      removal,
    );
  }

  function show({ baseline, threshold }, nights, selected) {
    whole.hidden = !baseline.length && !selected?.dataset;
    const missing = FEWEST_RUNS - baseline.length;
    const next =
      threshold != null
        ? `The model has a threshold of ${threshold}, so a new run is compared with one version, and these only show wear.`
        : missing > 0
          ? `Accept ${counted(missing, "more healthy run")}. Until then, a new run is compared with one version.`
          : "A new run is checked against these, unless its push names a threshold.";
    fill(words, `It holds ${counted(baseline.length, "healthy run")}. ${next}`);
    fill(
      list,
      baseline.map((version) => member(nights.find((night) => night.version === version) ?? { version })),
    );
  }

  const hint = "The latest versions that passed their check, or were accepted or deployed by hand.";
  const whole = card("Baseline", hint, words, list, status);
  return { element: whole, show };
}

/** The buttons of one version. `action` is that of an outcome. */
export function baselineActions({ model, version, accepted, dataset }, action) {
  if (!dataset) return null;
  const path = `models/${model}/baseline`;
  return [
    accepted
      ? action("Take out of the baseline", () => remove(`${path}/${version}`), { doing: "Taking it out…" })
      : action("Accept as healthy", () => post(`${path}/${version}`, {}, { method: "PUT" }), {
          doing: "Accepting…",
        }),
    action("Start the baseline anew", () => post(path, { versions: [version] }, { method: "PUT" }), {
      doing: "Starting anew…",
      question: `Make version ${version} the only run in the baseline? Do this after you changed the robot on purpose.`,
    }),
  ];
}
