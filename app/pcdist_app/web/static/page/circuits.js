// The stored circuits: add some, and pick two to compare or more for a matrix.
import { button, element, fill, table, tableRow } from "../drawing/dom.js";
import { get, post, upload } from "./api.js";
import { moment, openJob, outcome, PAGE_SIZE, pager, present, title } from "./controls.js";
import { displayName } from "./names.js";
import { optionsPanel } from "./options.js";

export async function circuitsView(view, signal) {
  const { element: status, attempt } = outcome();
  const [body, options, pages] = [
    element("tbody"),
    optionsPanel(),
    pager((offset) => attempt(() => load(offset))),
  ];
  const start = (path, request) =>
    attempt(async () => openJob(await post(path, { ...options.values(), ...request })));
  const picks = picker(start);
  const empty = element(
    "p.muted",
    { hidden: true },
    "There are no circuits here. Add some, or compare two files.",
  );

  async function load(offset) {
    const page = await get(`circuits?offset=${offset}&limit=${PAGE_SIZE}`, signal);
    fill(
      body,
      page.items.map((circuit) => circuitRow(circuit, picks.checkbox(circuit))),
    );
    empty.hidden = page.items.length > 0;
    pages.show(page);
  }

  const add = (files) => attempt(() => store(files).finally(() => load(0)), "Sending and reading the files…");
  view.addEventListener("drop", (event) => add([...event.dataTransfer.files]));
  const list = table([element("span.unseen", {}, "Pick"), "Name", "Variables", "Nodes", "Added"], body);
  const parts = [picks.element, options.element, status, list, empty, pages.element];
  present(
    view,
    element("div.row.spread", {}, title("Circuits"), addButton(add)),
    element("div.card.list.circuits", {}, parts),
  );
  await load(0);
}

/** One bad file does not hold up the others. */
async function store(files) {
  const faults = [];
  for (const file of files) {
    const form = new FormData();
    form.set("file", file);
    await upload("circuits", form).catch((error) => faults.push(`${file.name}: ${error.message}`));
  }
  if (faults.length) throw new Error(faults.join("\n"));
}

function addButton(add) {
  const onchange = () => {
    add([...input.files]);
    input.value = "";
  };
  const input = element("input", { type: "file", multiple: true, hidden: true, onchange });
  return element(
    "span",
    {},
    button("Add circuits", () => input.click()),
    input,
  );
}

/** The picks outlast a turn of the page, and keep their order: the first is p. */
function picker(start) {
  const picked = new Set();
  const count = element("span.muted", { role: "status" });
  const compare = button("Compare", () => start("l1/exact", { p: [...picked][0], q: [...picked][1] }), {
    class: "primary",
  });
  const matrix = button("Distance matrix", () => start("l1/matrix", { circuits: [...picked] }));

  function update() {
    compare.disabled = picked.size !== 2;
    matrix.disabled = picked.size < 2;
    fill(count, picked.size < 2 ? "Pick two to compare, or more for a matrix." : `${picked.size} picked`);
  }

  function checkbox(circuit) {
    const onchange = ({ target }) => {
      picked[target.checked ? "add" : "delete"](circuit.id);
      update();
    };
    const label = `Pick ${displayName(circuit)}`;
    return element("input", { type: "checkbox", checked: picked.has(circuit.id), "aria-label": label, onchange });
  }

  update();
  return { element: element("div.row.toolbar", {}, compare, matrix, count), checkbox };
}

function circuitRow(circuit, checkbox) {
  const link = element("a", { href: `#/circuits/${circuit.id}` }, displayName(circuit));
  const counts = [circuit.variables.length, circuit.nodes].map((count) => count.toLocaleString("en-US"));
  return tableRow(checkbox, link, ...counts, moment(circuit.created_at));
}
