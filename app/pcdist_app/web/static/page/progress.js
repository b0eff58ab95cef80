// A job's state while the user watches it: a bar, a way to cancel, and why it failed.
import { badge, button, element, errorNote, fill } from "../drawing/dom.js";
import { follow, isFinished, post } from "./api.js";
import { outcome } from "./controls.js";
import { reworded } from "./messages.js";
import { pairNames } from "./names.js";

const TONES = { queued: "plain", running: "accent", succeeded: "good", failed: "bad", cancelled: "warning" };

export function statusBadge({ status }) {
  return badge(status, TONES[status]);
}

/** Shows the job's progress in `place` and hands each state to `onChange`. Gives the last state. */
export function watch(job, place, { signal, doing, onChange = () => {} }) {
  const { element: failure, attempt } = outcome();
  const words = element("span", { role: "status" });
  const bar = element("progress", { max: 1, "aria-label": "Progress" });
  const cancel = button("Cancel", () => attempt(() => post(`jobs/${job.id}/cancel`)));
  fill(place, element("div.card", {}, element("div.row", {}, words, bar, cancel), failure));
  const say = (text) => words.textContent === text || fill(words, text);

  function show(state) {
    say(state.status === "queued" ? "Waiting for a worker…" : doing);
    bar.value = state.progress;
    if (isFinished(state)) {
      fill(place, ending(state));
      fill(document.getElementById("announcement"), `${doing} ${state.status}.`);
    }
    onChange(state);
  }

  return follow(job, { signal, onChange: show, onLost: () => say("The connection is lost. Trying again…") });
}

function ending(job) {
  const { status, error, result } = job;
  if (status === "failed") return errorNote({ message: reworded(error.detail, pairNames(job)) });
  const text = result
    ? "Cancelled. This is the best answer that it had reached."
    : "Cancelled before it had an answer.";
  return status === "cancelled" && element("p.note.warning", {}, text);
}
