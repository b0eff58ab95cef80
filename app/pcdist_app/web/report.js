// Draws the report from the data in its own file.
import { distanceCard, pairHeading, scopeNote } from "./static/drawing/distance.js";
import { fill } from "./static/drawing/dom.js";
import { explanationCards } from "./static/drawing/explanation.js";

const report = JSON.parse(document.getElementById("data").textContent);
const reported = distanceCard(report.options.threshold);
reported.show(report.distance);
fill(
  document.querySelector("main"),
  pairHeading(report.names),
  scopeNote(report.options),
  reported.element,
  explanationCards(report.explanation, { told: report.distance.warnings }),
);
