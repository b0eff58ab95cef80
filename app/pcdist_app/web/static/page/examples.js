// The example files that come with pcdist, as logs.
import { fileLog } from "./logs.js";

async function fetched(name) {
  const response = await fetch(`assets/examples/${name}`).catch(() => null);
  if (!response?.ok) throw new Error(`The example ${name} could not be loaded. Check that the service runs.`);
  return response;
}

export async function exampleLog(name) {
  return fileLog(new File([await (await fetched(name)).blob()], name.split("/").at(-1)));
}

/** Each with its `date`. All are healthy but the last. */
export function exampleNights() {
  const dates = Array.from({ length: 12 }, (_, at) => `2026-03-${String(at + 1).padStart(2, "0")}`);
  const file = (date) => (date === dates.at(-1) ? "bad_night.csv" : `healthy_nights/${date}.csv`);
  return Promise.all(dates.map(async (date) => ({ ...(await exampleLog(file(date))), date })));
}
