// A model's mistakes. Many are slips in the labels, which can be corrected here.

import { h, select } from "/shared/dom.js";
import { attempt, empty } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { queueScreen } from "../editor/queue.js";
import { link } from "../routing.js";

/** @type {Record<string, string>} */
const KINDS = {
  "not noticed": "Missed",
  "false alert": "False alert",
  extra: "Extra",
  "loose times": "Loose times",
};

/** @param {Question} mistake @returns {import("../editor/queue.js").Wording} */
function wording({ kind, label, rival, detail }) {
  const common = { title: `${KINDS[kind]}: ${label}`, detail };
  if (kind === "loose times") {
    const question = `Are your times for “${label}” right?`;
    return { ...common, question, yes: "Keep mine", no: "Use the model's" };
  }
  const question = `Does “${label}” happen here${rival && `, and not “${rival}”`}?`;
  return kind === "not noticed"
    ? { ...common, question, yes: "Yes", no: "No, remove it" }
    : { ...common, question, yes: "Yes, label it", no: "No" };
}

/** @type {ScreenBuilder} */
export async function mistakesScreen(query, signal) {
  const model = query.get("model") ?? "";
  const [all, names] = await Promise.all([call("model/mistakes", { model }), call("names")]);
  const refilter = () => attempt(queue.restart);
  /** @param {string} any @param {(mistake: Question) => string} part @returns {[string, string][]} */
  const choices = (any, part) => [
    ["", any],
    ...[...new Set(all.map(part))]
      .sort()
      .map((value) => /** @type {[string, string]} */ ([value, value])),
  ];
  const kind = select(
    "Kind",
    choices("Any kind", (mistake) => KINDS[mistake.kind]),
    "",
    refilter,
  );
  const label = select(
    "Only this label",
    choices("Any label", (m) => m.label),
    query.get("label") ?? "",
    refilter,
  );
  const queue = await queueScreen(
    {
      header: h(
        "header.stack",
        h("a.back", { href: link("train", { model }) }, icon("previous"), "Results"),
        h("div", h("h1", "Mistakes"), h("small", "Corrections go into the next training.")),
        h("div.row.tight", kind, label),
      ),
      items: async () =>
        (await call("model/mistakes", { model })).filter(
          (m) => ["", KINDS[m.kind]].includes(kind.value) && ["", m.label].includes(label.value),
        ),
      wording,
      lanes: ({ clip, region }) => call("model/lanes", { model, clip, region }),
      hasFilters: true,
      finished: () => empty("tick", "No such mistakes", "Try another kind or label."),
    },
    names,
    signal,
  );
  return queue.element;
}
