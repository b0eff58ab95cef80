// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.
import { button } from "../drawing/dom.js";
import { askForKey, storedKey } from "./key.js";
import { optionsIn, reworded } from "./messages.js";

const RECONNECT_MILLISECONDS = 1000;
const CHEAP_CALL = "jobs?limit=1";
const UNREACHABLE = "The service does not answer. Check that it runs.";
const accepted = new EventTarget();
let recovering, examinedKey;

/** The response, or an Error for `errorNote`, with the problem's `status`, `detail` and `options`. A 401 asks for a key. */
export async function call(path, { headers, ...options } = {}) {
  for (;;) {
    const key = storedKey();
    const response = await fetch(`v1/${path}`, { ...options, headers: signed(key, headers) }).catch((error) => {
      throw options.signal?.aborted ? error : Object.assign(new Error(UNREACHABLE), { cured: recovery() });
    });
    if (response.status === 401) {
      if (!(await askForKey(key))) throw keyRefusal();
      await learnAccess();
      continue;
    }
    accepted.dispatchEvent(new Event("key"));
    if (response.ok) return response;
    throw await problemOf(response);
  }
}

/** With a key that may only look, the styles hide every control of the class `writes`. */
export async function learnAccess() {
  const key = storedKey();
  if (!key || key === examinedKey) return;
  const response = await fetch("v1/access", { headers: signed(key) }).catch(() => null);
  if (!response?.ok) return;
  examinedKey = key;
  document.body.classList.toggle("read-only", (await response.json()).read_only);
}

export function isReadOnly() {
  return document.body.classList.contains("read-only");
}

function signed(key, headers) {
  return { ...headers, ...(key && { Authorization: `Bearer ${key}` }) };
}

async function problemOf(response) {
  const { status } = response;
  // A proxy answers in HTML.
  const { detail = `The service answered with status ${status}.` } = await response.json().catch(() => ({}));
  const cured = [502, 503, 504].includes(status) ? recovery() : undefined;
  return Object.assign(new Error(reworded(detail)), { status, detail, cured, options: optionsIn(detail) });
}

function keyRefusal() {
  const action = button("Enter a key", () => call(CHEAP_CALL).catch(() => {}), { class: "quiet" });
  const cured = new Promise((resolve) => {
    accepted.addEventListener("key", () => resolve("The key is accepted. Try again."), { once: true });
  });
  return Object.assign(new Error("This service needs an API key."), { status: 401, action, cured });
}

/** Ends when the service answers again. All who wait for that share one probe. */
function recovery() {
  recovering ??= untilAnswered().finally(() => (recovering = null));
  return recovering;
}

async function untilAnswered() {
  for (;;) {
    await pause(RECONNECT_MILLISECONDS);
    const response = await fetch(`v1/${CHEAP_CALL}`, { headers: signed(storedKey()) }).catch(() => null);
    if (response && response.status < 500) return "The service answers again. Try once more.";
  }
}

export async function get(path, signal) {
  return (await call(path, { signal })).json();
}

export async function post(path, body = {}, { headers, signal, method = "POST" } = {}) {
  const json = { ...headers, "Content-Type": "application/json" };
  return (await call(path, { method, headers: json, body: JSON.stringify(body), signal })).json();
}

export function remove(path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return call(path, { method: "DELETE", ...json });
}

/** The reply, or null if there is no such thing. */
export function unlessGone(asking) {
  return asking.catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/** The response. `fields` are the form's options, and `files` its `[field, file, name]`s. */
export async function upload(path, fields, files, signal) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) body.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  for (const [field, file, name = file.name] of files) body.append(field, await readable(file), name);
  // A refusal in the middle of a large upload looks like a broken connection, so the key is tried first.
  await call(CHEAP_CALL, { signal });
  return call(path, { method: "POST", body, signal });
}

/** Sending a file that was saved anew since it was chosen would look like a broken connection. */
async function readable(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} cannot be read: it is a folder, or it has changed. Choose the file again.`);
    });
  return file;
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
    signal?.throwIfAborted();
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
