// Draws the report from the data in its own file.
import { comparisonCards } from "./static/drawing/comparison.js";
import { element, fill } from "./static/drawing/dom.js";
import { explanationCards } from "./static/drawing/explanation.js";
import { pairHeading, scopeWords } from "./static/drawing/heading.js";

const report = JSON.parse(document.getElementById("data").textContent);
fill(
  document.querySelector("main"),
  pairHeading(report.names),
  element("p.muted", {}, scopeWords(report.options, report.distance.condition)),
  comparisonCards(report.distance, report.options.threshold),
  explanationCards(report.explanation, { beneath: report.distance }),
);
