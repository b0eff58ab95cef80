// Shows the view that the address names. A view fills its element, and stops its work when `signal` aborts.
import { element, errorNote, fill } from "../drawing/dom.js";
import { learnAccess } from "./api.js";
import { checkView } from "./checking.js";
import { circuitView } from "./circuit.js";
import { circuitsView } from "./circuits.js";
import { compareView } from "./compare.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { askForKey, takeKeyFromAddress } from "./key.js";
import { modelView } from "./model.js";
import { modelsView } from "./models.js";
import { waiting } from "./view.js";

const SECTIONS = new Map([
  ["", { title: "Compare", list: compareView }],
  ["check", { title: "Check", list: checkView }],
  ["models", { title: "Models", list: modelsView, one: modelView }],
  ["circuits", { title: "Circuits", list: circuitsView, one: circuitView }],
  ["jobs", { title: "Jobs", list: jobsView, one: jobView }],
]);
let leaving = new AbortController();

async function show() {
  takeKeyFromAddress();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, name = "", id] =
    location.hash.replace("%40", "@").match(/^#\/(check|models|circuits|jobs)(?:\/(\w[\w.@-]*))?$/) ?? [];
  const section = SECTIONS.get(name);
  document.title = `${section.title} · pcdist`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  const view = element(section.one ? "div.stack" : "div.stack.welcome", {}, waiting("Loading…"));
  fill(document.querySelector("main"), view);
  await learnAccess();
  if (signal.aborted) return;
  try {
    await ((id && section.one) || section.list)(view, signal, id);
  } catch (error) {
    view.querySelector(":scope > .waiting")?.remove();
    view.prepend(errorNote(error));
    error.cured?.then(() => signal.aborted || show());
  }
}

addEventListener("hashchange", show);
document.querySelector(".only-looking button").addEventListener("click", async () => {
  if (await askForKey()) show();
});
// A file that misses its target would replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
