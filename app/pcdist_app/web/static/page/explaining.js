// The job that explains a comparison. The tab remembers it, so that it outlasts a reload and ends with the comparison.
import { button, element, errorNote, fill } from "../drawing/dom.js";
import { explanationCards } from "../drawing/explanation.js";
import { get, isReadOnly, post } from "./api.js";
import { uploadId } from "./names.js";
import { watch } from "./progress.js";
import { waiting } from "./view.js";

const storedAs = (owner) => `pcdist-explanation-of-${owner}`;

export async function cancelExplanation(owner) {
  const id = sessionStorage.getItem(storedAs(owner));
  // It may have ended, or expired.
  if (id) await post(`jobs/${id}/cancel`).catch(() => {});
}

export function explanationOf(explanation, { p, q, variables, given, rename }, beneath) {
  const fetchMap = (pair) => post("l1/difference-map", { p, q, variables, given, rename, pair });
  return explanationCards(explanation, { beneath, fetchMap });
}

/** `owner` is the job that made the `comparison`. Unless `wanted()`, no job starts before the user asks. */
export function explanationArea(owner, comparison, wanted, signal) {
  const place = element("div.stack");
  const scope = { variables: owner.request?.variables, given: owner.request?.given, rename: comparison.rename };
  const offer = (label) => button(label, () => show(start), { class: "quiet writes" });

  async function start(headers) {
    // Where a table was given, the comparison names the circuit that was learned from it.
    const idOf = (side) =>
      owner.files?.[side]?.id === comparison[side] ? uploadId(owner.files[side]) : comparison[side];
    const [p, q] = await Promise.all(["p", "q"].map(idOf));
    const job = await post("l1/explain", { ...scope, p, q }, { headers });
    sessionStorage.setItem(storedAs(owner.id), job.id);
    return job;
  }

  async function first() {
    const id = sessionStorage.getItem(storedAs(owner.id));
    const earlier = id && (await get(`jobs/${id}`, signal).catch(() => null));
    if (earlier || !wanted() || isReadOnly()) return earlier;
    // With a key, another tab finds the same explanation instead of adding a job.
    const job = await start({ "Idempotency-Key": `explain-${owner.id}` });
    if (!wanted()) await cancelExplanation(owner.id);
    return job;
  }

  async function show(find) {
    fill(place, waiting("Loading…"));
    try {
      const found = await find();
      if (!found) return fill(place, offer("Show where they differ"));
      const job = await watch(found, place, { signal, doing: "Finding where they differ…" });
      if (job.status === "succeeded")
        fill(place, explanationOf(job.result, { ...comparison, ...scope }, comparison));
      else if (job.status === "cancelled") fill(place, element("p.muted", {}, "The explanation was cancelled."));
      if (job.status !== "succeeded") place.append(offer("Explain again"));
    } catch (error) {
      fill(place, errorNote(error), offer("Explain again"));
    }
  }

  show(first);
  return place;
}
