import { baseName, h, swatch } from "/shared/dom.js";

const GRADES = { good: "Good", promising: "Promising", weak: "Not ready", untested: "Untested" };

/** @param {string | null} name As in svp.toml. */
export const modelTitle = (name) =>
  name === "people" ? "Ready-made: people" : baseName(name ?? "None");

/** @param {Verdict} verdict @param {string} colour @param {Child} footer */
export const verdictCard = (verdict, colour, footer) =>
  h(
    "article.card.verdict",
    h(
      "header.row",
      swatch(colour),
      h("h3.grow", verdict.label),
      h(`span.badge.${verdict.grade}`, GRADES[verdict.grade]),
    ),
    h("p.found", verdict.found),
    h("p", verdict.certainty),
    h("p", verdict.cries_wolf),
    h("p.advice", h("b", "Next: "), verdict.advice),
    footer,
  );
