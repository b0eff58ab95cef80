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

/** All are healthy but the last. */
export async function exampleNights() {
  const names = Array.from({ length: 12 }, (_, at) => `nights/night_${String(at + 1).padStart(2, "0")}.csv`);
  return Promise.all(names.map(exampleLog));
}
