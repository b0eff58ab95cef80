// The names of the circuits and datasets that a job reads, and the names of models' versions.
import { element, fill } from "../drawing/dom.js";
import { get } from "./api.js";
import { NAMES_BY_ID } from "./messages.js";

export function displayName({ id, name }) {
  return name || id.slice(0, 8);
}

/** Files of one name are told apart by their ids or, if those are equal too, by their places. */
export function distinctNames(files) {
  return files.map((file, at) => {
    const namesakes = files.filter((other) => displayName(other) === displayName(file));
    if (namesakes.length === 1) return displayName(file);
    const isCopy = namesakes.filter((other) => other.id === file.id).length > 1;
    return `${displayName(file)} (${isCopy ? at + 1 : file.id.slice(0, 6)})`;
  });
}

/** A job from before jobs kept their files gets the names under which its inputs are stored. */
export async function withFiles(job) {
  const { files, kind, request, inputs } = job;
  if (Object.keys(files).length) return job;
  const places = Object.entries(request ?? { input: inputs }).flatMap(([field, value]) =>
    Array.isArray(value) ? value.map((id, at) => [`${field}[${at}]`, id]) : [[field, value]],
  );
  async function lookUp([place, id]) {
    const isTable =
      kind === "drift" || [...(request?.datasets ?? []), "dataset", "validation", "test"].includes(place);
    const { name } = await get(`${isTable ? "datasets" : "circuits"}/${id}`).catch(() => ({}));
    return [place, { id, name, kind: isTable ? "dataset" : "circuit" }];
  }
  const found = await Promise.all(places.filter(([, id]) => inputs.includes(id)).map(lookUp));
  return { ...job, files: Object.fromEntries(found) };
}

/** The names of a job's files by their places in its request, such as `p` or `circuits[2]`. */
export function namesByPlace({ files }) {
  const all = Object.values(files);
  for (const file of all) NAMES_BY_ID.set(file.id, displayName(file));
  const names = files.q ? all.map(displayName) : distinctNames(all);
  return Object.fromEntries(Object.keys(files).map((place, at) => [place, names[at]]));
}

/** The id under which another job gets this file's name, and not that of the first with the same content. */
export async function uploadId({ id, name }) {
  const { items } = name ? await get(`circuits?name=${encodeURIComponent(name)}`) : { items: [] };
  return items.find((circuit) => circuit.id === id)?.upload_id ?? id;
}

/** `{ input, element }` for an id or a NAME@VERSION. It suggests the aliases of the models. */
export function referenceField(name, attributes) {
  const suggestions = element("datalist", { id: `references-${name}` });
  async function onfocus() {
    const { items } = await get("models").catch(() => ({ items: [] }));
    const references = items.flatMap((model) =>
      [...Object.keys(model.aliases), "latest"].map((alias) => `${model.name}@${alias}`),
    );
    fill(
      suggestions,
      references.map((value) => element("option", { value })),
    );
  }
  const typing = { spellcheck: "false", autocapitalize: "off", list: suggestions.id };
  const input = element("input", { ...typing, ...attributes });
  // Only once, since closing the key's dialog gives the focus back.
  input.addEventListener("focus", onfocus, { once: true });
  return { input, element: [input, suggestions] };
}

/** What was typed into such a field, if it has the form. */
export function checkedReference(text) {
  if (/^(?:[0-9a-f]{32}(?:-[0-9a-f]{16})?|\w[\w.-]*@[\w-]+)$/.test(text)) return text;
  throw new Error(`“${text}” is neither an id nor a model's version, such as arm@deployed or arm@3.`);
}
