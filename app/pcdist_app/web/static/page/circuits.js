// The stored circuits: add some, and pick two to compare or more for a matrix.
import { breakable, button, element, errorNote, fill, table, tableRow, warningNotes } from "../drawing/dom.js";
import { get, post, upload } from "./api.js";
import { fileButton, link, moment, openJob, outcome, PAGE_SIZE, pager, present, title } from "./controls.js";
import { optionsIn, reworded, withRewordedWarnings } from "./messages.js";
import { checkedReference, displayName, distinctNames, referenceField } from "./names.js";
import { CIRCUIT_FIELDS, optionsPanel } from "./options.js";

export async function circuitsView(view, signal) {
  const { element: status, attempt } = outcome();
  const body = element("tbody");
  const added = element("div.words");
  const options = optionsPanel(CIRCUIT_FIELDS);
  const pages = pager((offset) => attempt(() => load(offset)));
  const picks = picker(start, attempt);
  const empty = element(
    "p.muted",
    { hidden: true },
    "There are no circuits here. Add some, or compare two files.",
  );
  let sent = Promise.resolve();
  let waiting = 0;

  async function start(path, request, names) {
    const job = await post(path, { ...options.values(), label_hashes: undefined, ...request }).catch((error) => {
      options.point(optionsIn(error.detail ?? ""));
      throw error.detail ? Object.assign(error, { message: reworded(error.detail, names) }) : error;
    });
    openJob(job);
  }

  async function load(offset) {
    const page = await get(`circuits?offset=${offset}&limit=${PAGE_SIZE}`, signal);
    const names = distinctNames(page.items);
    fill(
      body,
      page.items.map((circuit, at) => circuitRow(circuit, names[at], picks.checkbox(circuit.id, names[at]))),
    );
    empty.hidden = page.items.length > 0;
    pages.show(page);
  }

  /** Files take their turn, whenever they come, and each has a line for what became of it. */
  function add(files) {
    if (!waiting) fill(added);
    for (const file of files) {
      const line = added.appendChild(element("div.words", {}, element("p.muted", {}, `Sending ${file.name}…`)));
      waiting += 1;
      sent = sent.then(async () => {
        const failed = (error) => errorNote({ ...error, message: `${file.name}: ${error.message}` });
        fill(line, await store(file, options).catch(failed));
        if (--waiting === 0) await attempt(() => load(0));
      });
    }
  }

  view.addEventListener("drop", (event) => add([...event.dataTransfer.files]));
  const list = table([element("span.unseen", {}, "Pick"), "Name", "Variables", "Nodes", "Added"], body);
  const parts = [picks.element, options.element, status, added, list, empty, pages.element];
  present(
    view,
    element("div.row.spread", {}, title("Circuits"), fileButton("Add circuits", add)),
    element("div.card.list.circuits", {}, parts),
  );
  await load(0);
}

async function store(file, options) {
  const response = await upload("circuits", { label_hashes: options.values().label_hashes }, [["file", file]]);
  const circuit = withRewordedWarnings(await response.json());
  const first = response.status === 200 && (await get(`circuits/${circuit.id}`));
  const words = first
    ? ["is already stored, as ", link(`circuits/${first.id}`, displayName(first)), "."]
    : "was added.";
  return [element("p.muted", { role: "status" }, `${file.name} `, words), warningNotes(circuit.warnings)];
}

/** The picks outlast a turn of the page, and keep their order: the first is p. */
function picker(start, attempt) {
  const picked = new Map();
  const count = element("span.muted", { role: "status" });
  const named = element("div.row");
  const compare = button("Compare", () => attempt(comparePair), { class: "primary" });
  const matrix = button("Distance matrix", () =>
    attempt(() => start("l1/matrix", { circuits: [...picked.keys()] })),
  );
  const field = referenceField("pick", {
    placeholder: "arm@deployed, or an id",
    "aria-label": "A version or an id",
  });

  function comparePair() {
    const [[p, pName], [q, qName]] = picked;
    return start("l1/exact", { p, q }, { p: pName, q: qName });
  }

  function update() {
    compare.disabled = picked.size !== 2;
    matrix.disabled = picked.size < 2;
    fill(count, picked.size < 2 ? "Pick two to compare, or more for a matrix." : `${picked.size} picked`);
  }

  function checkbox(id, name) {
    const onchange = ({ target }) => {
      if (target.checked) picked.set(id, name);
      else picked.delete(id);
      update();
    };
    return element("input", { type: "checkbox", checked: picked.has(id), "aria-label": `Pick ${name}`, onchange });
  }

  async function pickNamed() {
    const reference = checkedReference(field.input.value.trim());
    await get(`circuits/${reference}`);
    if (!picked.has(reference)) {
      picked.set(reference, reference);
      named.append(element("label.inline", {}, checkbox(reference, reference), reference));
    }
    field.input.value = "";
    update();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(pickNamed);
  };
  update();
  const typing = element("form.row.by-name", { onsubmit }, field.element, element("button", {}, "Pick"));
  return { element: [element("div.row.toolbar", {}, compare, matrix, count), typing, named], checkbox };
}

function circuitRow(circuit, name, checkbox) {
  const counts = [circuit.variables.length, circuit.nodes].map((count) => count.toLocaleString("en-US"));
  return tableRow(
    checkbox,
    link(`circuits/${circuit.id}`, breakable(name)),
    ...counts,
    moment(circuit.created_at),
  );
}
