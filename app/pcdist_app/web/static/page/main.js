// Shows the view that the address names. A view fills its element, and stops its work when `signal` aborts.
import { element, errorNote, fill } from "../drawing/dom.js";
import { circuitView } from "./circuit.js";
import { circuitsView } from "./circuits.js";
import { compareView } from "./compare.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { modelView } from "./model.js";
import { modelsView } from "./models.js";

const SECTIONS = new Map([
  ["", { title: "Compare", list: compareView }],
  ["models", { title: "Models", list: modelsView, one: modelView }],
  ["circuits", { title: "Circuits", list: circuitsView, one: circuitView }],
  ["jobs", { title: "Jobs", list: jobsView, one: jobView }],
]);
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, name = "", id] =
    location.hash.replace("%40", "@").match(/^#\/(models|circuits|jobs)(?:\/(\w[\w.@-]*))?$/) ?? [];
  const section = SECTIONS.get(name);
  document.title = `${section.title} · pcdist`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  const view = element("div.stack");
  fill(document.querySelector("main"), view);
  try {
    await (id ? section.one : section.list)(view, signal, id);
  } catch (error) {
    view.append(errorNote(error));
    error.cured?.then(() => signal.aborted || show());
  }
}

addEventListener("hashchange", show);
// A file that misses its target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
