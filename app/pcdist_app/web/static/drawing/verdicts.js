// What each verdict means, and what to do next. The command reads this table too, so it must stay strict JSON.
const SENTENCES = {
  "run": {
    "usual": ["This run is not clearly further from the {runs} healthy runs than they are from each other.", ""],
    "unusual": [
      "This run is further from the {runs} healthy runs than they are from each other.",
      "Look at the robot. {look} If the robot is fine, {remedy}."
    ],
    "undecided": [
      "It takes 4 healthy runs to see how much they vary, and this check had {runs}.",
      "Add healthy runs until there are at least 4."
    ]
  },
  "models": {
    "within": ["The distance of the two models is at most {threshold}.", ""],
    "exceeds": ["The distance of the two models is above {threshold}.", "Find out whether the change was meant."],
    "undecided": [
      "The distance may be above or below {threshold}, which lies inside its interval.",
      "Compare again with a longer time limit or, for Monte Carlo, with more samples."
    ],
    "learned": [
      "The distance of the two models is above {threshold}.",
      "Set it beside the noise, which retraining alone gives. To see whether the logs differ, leave out the learner."
    ]
  },
  "size": {
    "within": ["The tests find no difference above {threshold}.", ""],
    "exceeds": ["The difference is above {threshold}.", "Find out whether the change was meant. {look}"],
    "undecided": [
      "These logs are too short to tell whether the difference is above or below {threshold}.",
      "Record more {records}, and compare again."
    ]
  },
  "logs": {
    "unchanged": ["The two logs differ no more than chance explains.", ""],
    "changed": [
      "The two logs differ by more than chance explains.",
      "{look} To pass changes that are too small to matter, compare with a threshold."
    ],
    "undecided": [
      "There are too few {units} to show a change, even if there is one.",
      "Record more {records}, and compare again."
    ]
  },
  "circuit": {
    "unchanged": ["The log differs from the circuit's own samples no more than chance explains.", ""],
    "changed": [
      "The log differs from the circuit's own samples by more than chance explains.",
      "{look} If the log is right, refit the circuit or learn it again."
    ],
    "undecided": [
      "There are too few {units} to show a misfit, even if there is one.",
      "Record more {records}, and compare again."
    ]
  },
  "outcome": {
    "within": ["The outcome is not worse by more than {margin}.", ""],
    "exceeds": [
      "The outcome is worse by more than {margin}, overall or under some conditions.",
      "Find out what made it worse. {look}"
    ],
    "undecided": [
      "These trials cannot tell whether the outcome is worse by more than {margin}.",
      "Record more trials under the same conditions, and compare again."
    ]
  },
  "push": {
    "wear": [
      "The latest runs have all moved one way from the model's first runs.",
      "Look for wear in these parts. If the robot is fine, accept this version: wear is then measured from here."
    ],
    "exceeds": [
      "Its circuit describes its log worse than the deployed circuit does.",
      "Learn the circuit again from this log, and push both."
    ],
    "undecided": ["Its log is too short to judge its circuit.", "Push it with a longer log."]
  },
  "look": { "causes": "Start with the first cause.", "none": "No single cause stands out." },
  "nothing": { "plain": "Nothing.", "warned": "Nothing, unless a warning below applies." },
  "units": { "rows": "rows", "groups": "episodes", "blocks": "independent stretches" }
};

/** What was found, and the next step. `values` are those that the sentences name and the `result` lacks. */
export function verdictWords(question, verdict, result, { threshold, ...values } = {}) {
  const known = {
    ...result,
    ...values,
    threshold: `the threshold${threshold == null ? "" : ` of ${threshold}`}`,
    look: SENTENCES.look[result.causes?.length ? "causes" : "none"],
    units: unitName(result.resplit_by),
    records: result.resplit_by === "groups" ? "episodes" : "rows",
  };
  const filled = (text) => text.replace(/{(\w+)}/g, (_, name) => known[name]);
  const [found, step] = SENTENCES[question][verdict].map(filled);
  return { found, step: step || allIsWell(result) };
}

export function unitName(unit) {
  return SENTENCES.units[unit ?? "rows"];
}

/** A good verdict may stand beside a bad one, and a warning may mean that it is about the wrong thing. */
function allIsWell({ warnings, hasOtherFault }) {
  if (hasOtherFault) return "See the finding above. This part of the check is in order.";
  return SENTENCES.nothing[warnings?.length ? "warned" : "plain"];
}
