// Draws the report from the data in its own file.
import { distanceCard, pairHeading } from "./static/drawing/distance.js";
import { explanationCards } from "./static/drawing/explanation.js";

const report = JSON.parse(document.getElementById("data").textContent);
const reported = distanceCard();
reported.show(report.distance);
document
  .querySelector("main")
  .replaceChildren(pairHeading(report.names), reported.element, explanationCards(report.explanation));
