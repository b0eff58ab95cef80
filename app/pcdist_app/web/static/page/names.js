// The names of the circuits and datasets that a job reads.
import { get } from "./api.js";

export function displayName({ id, name }) {
  return name || id.slice(0, 8);
}

/** A job outlives its inputs, so the id stands in for one that is gone. */
export function nameOf(id, shelf = "circuits") {
  return get(`${shelf}/${id}`).then(
    displayName,
    (error) => displayName({ id }) + (error.status === 404 ? " (deleted)" : ""),
  );
}

/** `{ p, q }`, for a job that compares two things. */
export async function pairNames({ kind, request }) {
  const shelf = (side) => (kind === "drift" || request.datasets?.includes(side) ? "datasets" : "circuits");
  const [p, q] = await Promise.all(["p", "q"].map((side) => nameOf(request[side], shelf(side))));
  return { p, q };
}
