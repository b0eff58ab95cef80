// A job's state while the user watches it: a bar, a way to cancel, and why it failed.
import { badge, element, errorNote, fill } from "../drawing/dom.js";
import { follow, isFinished, post } from "./api.js";
import { reworded } from "./messages.js";
import { namesByPlace } from "./names.js";
import { outcome } from "./view.js";

const TONES = { queued: "plain", running: "accent", succeeded: "good", failed: "bad", cancelled: "warning" };

export function statusBadge({ status }) {
  return badge(status, TONES[status]);
}

/** Shows the job's progress in `place` and hands each state to `onChange`. Gives the last state. */
export function watch(job, place, { signal, doing, onChange = () => {} }) {
  const { element: failure, action } = outcome();
  const words = element("span", { role: "status" });
  const bar = element("progress", { max: 1, "aria-label": "Progress" });
  const cancel = action("Cancel", () => post(`jobs/${job.id}/cancel`), { doing: "Cancelling…" });
  fill(place, element("div.card", {}, element("div.row", {}, words, bar, cancel), failure));
  const say = (text) => words.textContent === text || fill(words, text);

  function show(state) {
    const again = state.lost_slices > 0 ? " A worker stopped, so a part of the work is done again." : "";
    say((state.status === "queued" ? "Waiting for a worker…" : doing) + again);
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
  if (status === "failed") return errorNote({ message: reworded(error.detail, namesByPlace(job)) });
  const text = result
    ? "Cancelled. This is the best answer that it had reached."
    : "Cancelled before it had an answer.";
  return status === "cancelled" && element("p.note.warning", {}, text);
}
