// A plotly figure that follows its box's size and the colour scheme.
import { element, errorNote } from "./dom.js";

const COLOUR_NAMES = ["p", "q", "ink", "muted", "line", "card", "wash", "accent", "bad", "warning"];
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let plotlyLoading;

/** Plotly reads some HTML in titles, ticks and hover text. Users' text goes through here first. */
export function plotText(text, longest = 200) {
  const letters = [...String(text)];
  // Names often differ only in their ends.
  if (letters.length > longest) letters.splice(longest / 3, letters.length - longest + 1, "…");
  return letters.join("").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** `figure(colours, width)` gives `{ data, layout }`. The label is what a screen reader says instead. */
export function plot(label, figure) {
  return Object.assign(element("pcdist-plot", { role: "img", "aria-label": label }), { figure });
}

/** The report holds plotly. The page fetches it with its first plot, since it is large. */
function loadPlotly() {
  if (globalThis.Plotly) return null;
  plotlyLoading ??= new Promise((onload, reject) => {
    const onerror = () => {
      plotlyLoading = null;
      reject(new Error("The plotting library could not be loaded. Reload the page."));
    };
    document.head.append(element("script", { src: "assets/plotly.min.js", onload, onerror }));
  });
  return plotlyLoading;
}

function themedLayout({ xaxis, yaxis, ...layout }, colours, font) {
  const axis = {
    fixedrange: true,
    automargin: true,
    zeroline: false,
    exponentformat: "e",
    gridcolor: colours.line,
    tickcolor: colours.line,
  };
  return {
    font: { family: font, size: 12, color: colours.muted },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: colours.card,
    plot_bgcolor: colours.card,
    hoverlabel: { bgcolor: colours.card, bordercolor: colours.muted, font: { color: colours.ink }, align: "left" },
    showlegend: false,
    dragmode: false,
    xaxis: { ...axis, showgrid: false, ticks: "outside", ...xaxis },
    yaxis: { ...axis, ticklabelstandoff: 4, ...yaxis },
    ...layout,
  };
}

class Plot extends HTMLElement {
  #canvas = element("div");
  #sizes = new ResizeObserver(() => this.draw());

  connectedCallback() {
    this.replaceChildren(this.#canvas);
    this.#sizes.observe(this);
    darkScheme.addEventListener("change", this.draw);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    darkScheme.removeEventListener("change", this.draw);
    globalThis.Plotly?.purge(this.#canvas);
  }

  draw = async () => {
    try {
      await loadPlotly();
    } catch (error) {
      return this.replaceWith(errorNote(error));
    }
    const style = getComputedStyle(this);
    const width = this.clientWidth;
    const height = this.clientHeight;
    if (!width) return;
    const colours = Object.fromEntries(COLOUR_NAMES.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    const { data, layout } = this.figure(colours, width);
    const sized = { ...themedLayout(layout, colours, style.fontFamily), width, height };
    await Plotly.react(this.#canvas, data, sized, { displayModeBar: false });
  };
}

customElements.define("pcdist-plot", Plot);
