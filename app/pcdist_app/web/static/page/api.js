// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.
import { askForKey, storedKey } from "./key.js";

const RECONNECT_MILLISECONDS = 1000;
const UNREACHABLE = "The service does not answer. Check that it runs, and try again.";

/** The response, or an Error with the problem's `detail` as its message. A 401 asks for a key. */
export async function call(path, { headers, ...options } = {}) {
  for (;;) {
    const key = storedKey();
    const signed = { ...headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(`v1/${path}`, { ...options, headers: signed }).catch((error) => {
      throw options.signal?.aborted ? error : new Error(UNREACHABLE);
    });
    if (response.ok) return response;
    if (response.status !== 401 || !(await askForKey(key))) throw await problemOf(response);
  }
}

async function problemOf(response) {
  const { status } = response;
  // A proxy answers in HTML.
  const problem = await response.json().catch(() => ({}));
  return Object.assign(new Error(problem.detail ?? `The service answered with status ${status}.`), { status });
}

export async function get(path, signal) {
  return (await call(path, { signal })).json();
}

export async function post(path, body = {}, { headers, signal } = {}) {
  const json = { ...headers, "Content-Type": "application/json" };
  return (await call(path, { method: "POST", headers: json, body: JSON.stringify(body), signal })).json();
}

export async function upload(path, body) {
  // A refusal in the middle of a large upload looks like a broken connection, so the key is tried first.
  await call("jobs?limit=1");
  return (await call(path, { method: "POST", body })).json();
}

export function isFinished(job) {
  return !["queued", "running"].includes(job.status);
}

/** Shows each state of a job, and gives the last. It outlasts a restart of the service, and tells `onLost`. */
export async function follow(job, { signal, onChange, onLost }) {
  onChange(job);
  while (!isFinished(job)) {
    const response = await call(`jobs/${job.id}/events`, { signal }).catch((error) => {
      if (error.status < 500) throw error;
    });
    if (response) for await (job of serverEvents(response)) onChange(job);
    signal.throwIfAborted();
    if (!isFinished(job)) {
      onLost();
      await pause(RECONNECT_MILLISECONDS);
    }
  }
  return job;
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** EventSource cannot send a key. The service puts each event's JSON on one line. Ends if the stream breaks. */
async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
