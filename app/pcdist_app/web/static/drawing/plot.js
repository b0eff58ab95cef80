// A plotly figure that follows its box's size and the colour scheme.
import { element, errorNote } from "./dom.js";

const COLOUR_NAMES = ["p", "q", "ink", "muted", "line", "card", "wash", "accent", "bad", "warning"];
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let plotlyLoading;

/** Plotly reads some HTML in titles, ticks and hover text. Users' text goes through here first. */
export function plotText(text, longest = 200) {
  return shortNames([text], longest)[0].replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Each in at most `longest` letters, which are those around the places where it parts from the other names. */
export function shortNames(names, longest) {
  const spelt = names.map((name) => [...String(name)]);
  return spelt.map((letters) => {
    if (letters.length <= longest) return letters.join("");
    const others = spelt.filter((other) => other !== letters);
    const partings = others.map((other) => letters.findIndex((letter, at) => letter !== other[at]));
    const places = [...new Set(others.length ? partings : [0, -1])].map((at) =>
      at < 0 ? letters.length - 1 : at,
    );
    for (let reach = longest; ; reach -= 1) {
      const isKept = (at) => places.some((place) => place - reach / 2 <= at && at <= place + reach);
      const text = letters.flatMap((letter, at) => (isKept(at) ? letter : at === 0 || isKept(at - 1) ? "…" : []));
      if (text.length <= longest || reach === 0) return text.join("");
    }
  });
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
