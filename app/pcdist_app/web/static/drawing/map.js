// p − q over two variables.
import { cellBorders, cellNames } from "./cells.js";
import { card, element, errorNote, fill } from "./dom.js";
import { percent } from "./numbers.js";
import { plot, plotText, shortNames } from "./plot.js";

/** With `fetchMap([x, y])` the user can choose the two among `variables`. */
export function mapCard(map, variables, fetchMap) {
  const area = element("div.map", {}, mapPlot(map));
  const hint = "The difference in probability in each cell: blue where p has more, orange where q has more.";
  return card("Map of p − q", hint, fetchMap && axisChoice(map, variables, fetchMap, area), area);
}

function axisChoice(map, variables, fetchMap, area) {
  let pair = [map.x.variable, map.y.variable];
  const selects = pair.map((chosen, axis) => {
    const options = variables.map((name) => element("option", { value: name, selected: name === chosen }, name));
    return element("select", { onchange: () => choose(axis) }, options);
  });

  async function choose(axis) {
    // Choosing the other axis's variable swaps the two.
    if (selects[0].value === selects[1].value) selects[1 - axis].value = pair[axis];
    const asked = (pair = selects.map((select) => select.value));
    area.ariaBusy = "true";
    const drawn = await fetchMap(asked).then(mapPlot, errorNote);
    if (asked === pair) fill(area, drawn).ariaBusy = "false";
  }

  const labels = ["Across", "Up"].map((label, axis) => element("label.inline", {}, label, selects[axis]));
  return element("div.row", {}, labels);
}

export function mapPlot(map) {
  const columns = cellNames(map.x);
  const rows = cellNames(map.y);
  const hovertext = rows.map((row, y) =>
    columns.map((column, x) => `${column}<br>${row}<br>p: ${percent(map.p[y][x])}<br>q: ${percent(map.q[y][x])}`),
  );
  // The floor keeps rounding errors between equal circuits from showing in full colour.
  const largest = map.difference.flat().reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);
  return plot(`A map of p − q over ${map.x.variable} and ${map.y.variable}`, (colours, width) => {
    const x = cellBorders(map.x, width / 30);
    const y = cellBorders(map.y, 20);
    const [across, up] = shortNames([map.x.variable, map.y.variable], Math.floor(Math.min(width / 11, 40))).map(
      (name) => ({ text: plotText(name), standoff: 10 }),
    );
    const heat = {
      type: "heatmap",
      x: x.borders,
      y: y.borders,
      z: map.difference,
      zmin: -largest,
      zmax: largest,
      colorscale: [
        [0, colours.q],
        [0.5, colours.wash],
        [1, colours.p],
      ],
      colorbar: { thickness: 10, outlinewidth: 0, tickformat: ".2~p" },
      hovertext,
      hoverinfo: "text",
    };
    const yaxis = { title: up, showgrid: false, ...y.ticks };
    return { data: [heat], layout: { xaxis: { title: across, ...x.ticks }, yaxis } };
  });
}
