// How two models did on the same clips.

import { counted, h } from "/shared/dom.js";
import { link } from "../routing.js";

/** @param {Comparison} comparison */
export function comparisonCard({ clips, labelled, verdicts, disagreements, shared }) {
  const labels = [
    ...new Set([...verdicts.running, ...verdicts.candidate].map(({ label }) => label)),
  ];
  /** @param {Verdict[]} side @param {string} label */
  const cell = (side, label) => {
    const verdict = side.find((found) => found.label === label);
    const noticed = verdict?.actions
      ? h("b", `Noticed ${verdict.noticed} of ${verdict.actions}`)
      : null;
    return h("td", noticed, h("small", counted(verdict?.false_alerts ?? 0, "false alert")));
  };
  const isShared = (/** @type {string} */ label) =>
    shared.some((known) => known.localeCompare(label, "en", { sensitivity: "accent" }) === 0);
  const rows = labels.map((label) =>
    h(
      "tr",
      h("th", label, !isShared(label) && h("small", "Not known to both")),
      cell(verdicts.running, label),
      cell(verdicts.candidate, label),
    ),
  );
  const waiting = disagreements.filter(({ answer }) => !answer).length;
  const basis = labelled
    ? `The scores are from your answers, and the watched parts of ${counted(labelled, "clip")}.`
    : "None is labelled yet, so there are no scores.";
  const advice = !shared.length
    ? " The two have no label in common, so they can neither agree nor disagree."
    : waiting > 0 &&
      ` ${counted(waiting, "disagreement")} still ${waiting > 1 ? "need" : "needs"} your answer.`;
  const watch = disagreements.length
    ? h(
        "a.button",
        { href: link("disagreements") },
        `Watch ${counted(disagreements.length, "disagreement")}`,
      )
    : shared.length
      ? h("span.badge.good", "They agree")
      : h("span.badge", "No label in common");
  return h(
    "section.card.stack",
    h(
      "div.row",
      h(
        "div.grow",
        h("h2", `On ${counted(clips, "clip")} that neither has seen`),
        h("small", basis, advice),
      ),
      watch,
    ),
    rows.length > 0 &&
      h("table", h("tr", h("th", "Label"), h("th", "Running"), h("th", "New")), rows),
  );
}
