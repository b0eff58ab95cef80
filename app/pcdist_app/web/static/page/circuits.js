// The stored circuits: add some, and pick two to compare or more for a matrix.
import { breakable, button, element, errorNote, fill, table, tableRow, warningNotes } from "../drawing/dom.js";
import { get, post, upload } from "./api.js";
import { fileButton, link, moment, openJob, title } from "./controls.js";
import { NAMES_BY_ID, reworded, withRewordedWarnings } from "./messages.js";
import { checkedReference, displayName, distinctNames, referenceField } from "./names.js";
import { CIRCUIT_FIELDS, optionsPanel } from "./options.js";
import { kept, livePages, outcome, waiting } from "./view.js";

export const circuitsView = kept(() => {
  const body = element("tbody");
  const added = element("div.words");
  const options = optionsPanel(CIRCUIT_FIELDS);
  const picks = picker(start);
  const list = table([element("span.unseen", {}, "Pick"), "Name", "Variables", "Nodes", "Added"], body);
  const empty = element("p.muted", {}, "There are no circuits here. Add some, or compare two files.");
  const pages = livePages((query) => get(`circuits?${query}`), draw, list, empty);
  let sent = Promise.resolve();
  let unsent = 0;

  async function start(path, request, names) {
    const job = await post(path, { ...options.values(), label_hashes: undefined, ...request }).catch((error) => {
      options.point(error.options ?? []);
      throw error.detail ? Object.assign(error, { message: reworded(error.detail, names) }) : error;
    });
    openJob(job);
  }

  function draw(page) {
    const names = distinctNames(page.items);
    fill(
      body,
      page.items.map((circuit, at) => circuitRow(circuit, names[at], picks.checkbox(circuit.id, names[at]))),
    );
    empty.hidden = page.items.length > 0;
  }

  /** Files take their turn, whenever they come, and each has a line for what became of it. */
  function add(files) {
    if (!unsent) fill(added);
    for (const file of files) {
      const line = added.appendChild(element("div.words", {}, waiting(`Sending ${file.name}…`)));
      unsent += 1;
      sent = sent.then(async () => {
        const failed = (error) => errorNote({ ...error, message: `${file.name}: ${error.message}` });
        fill(line, await store(file, options).catch(failed));
        if (--unsent === 0) await pages.turn(0);
      });
    }
  }

  const ondrop = (event) => add([...event.dataTransfer.files]);
  const heading = element(
    "div.row.spread",
    {},
    title("Circuits"),
    fileButton("Add circuits", add, {}, { class: "writes" }),
  );
  const listing = element("div.card.list.circuits", {}, picks.element, options.element, pages.element);
  return { parts: element("div.stack", { ondrop }, heading, added, listing), follow: pages.follow };
});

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
function picker(start) {
  const picked = new Map();
  const { element: status, attempt, action, clear } = outcome();
  const count = element("span.muted", { role: "status" });
  const named = element("div.row");
  const compare = action("Compare", comparePair, { doing: "Starting…", look: "primary" });
  const matrix = action("Distance matrix", compareAll, { doing: "Starting…" });
  const none = button("Unpick all", unpickAll, { class: "quiet" });
  const field = referenceField("pick", {
    placeholder: "arm@deployed, or an id",
    "aria-label": "A version or an id",
  });

  function comparePair() {
    const [[p, pName], [q, qName]] = picked;
    return start("l1/exact", { p, q }, { p: pName, q: qName });
  }

  function compareAll() {
    const names = [...picked.values()].map((name, at) => [`circuits[${at}]`, name]);
    return start("l1/matrix", { circuits: [...picked.keys()] }, Object.fromEntries(names));
  }

  function unpickAll() {
    picked.clear();
    for (const box of document.querySelectorAll(".circuits :checked")) box.checked = false;
    update();
  }

  function update() {
    clear();
    none.hidden = picked.size === 0;
    compare.disabled = picked.size !== 2;
    matrix.disabled = picked.size < 2;
    fill(count, picked.size < 2 ? "Pick two to compare, or more for a matrix." : `${picked.size} picked`);
  }

  function checkbox(id, name) {
    NAMES_BY_ID.set(id, name);
    const onchange = ({ target }) => {
      if (target.checked) picked.set(id, name);
      else picked.delete(id);
      update();
    };
    return element("input.writes", {
      type: "checkbox",
      checked: picked.has(id),
      "aria-label": `Pick ${name}`,
      onchange,
    });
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
    attempt(pickNamed, "Looking it up…");
  };
  update();
  const typing = element("form.row.by-name.writes", { onsubmit }, field.element, element("button", {}, "Pick"));
  return {
    element: [element("div.row.toolbar.writes", {}, compare, matrix, count, none, status), typing, named],
    checkbox,
  };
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
