// Draws the report from the data in its own file.
import { checkCards } from "./static/drawing/check.js";
import { comparisonCards } from "./static/drawing/comparison.js";
import { element, fill } from "./static/drawing/dom.js";
import { explanationCards } from "./static/drawing/explanation.js";
import { pairHeading, runHeading, scopeWords } from "./static/drawing/heading.js";

function comparisonReport({ names, options, distance, explanation }) {
  return [
    pairHeading(names),
    element("p.muted", {}, scopeWords(options, distance.condition)),
    comparisonCards(distance, options.threshold),
    explanationCards(explanation, { beneath: distance }),
  ];
}

const report = JSON.parse(document.getElementById("data").textContent);
fill(
  document.querySelector("main"),
  report.check ? [runHeading(report.name), checkCards(report.check)] : comparisonReport(report),
);
