// A model's mistakes. Many are slips in the labels, which can be corrected here.

import { h, select } from "/shared/dom.js";
import { empty } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { adding, asMark, moving, relabelling, removing } from "../editor/edits.js";
import { queueScreen } from "../editor/queue.js";
import { link } from "../routing.js";

/** @type {Record<string, string>} */
const KINDS = {
  "not noticed": "Missed",
  "false alert": "False alert",
  extra: "Extra",
  "loose times": "Loose times",
};

/** The action that covers most of this moment. @param {Clip} clip @param {Moment} moment */
export function markAt(clip, { start, end, region }, label = "") {
  const shared = (/** @type {Mark} */ mark) => Math.min(end, mark[1]) - Math.max(start, mark[0]);
  return clip.marks
    .filter((mark) => !mark[3] && [region, ""].includes(mark[4]) && shared(mark) > 0)
    .filter((mark) => !label || mark[2].toLowerCase() === label.toLowerCase())
    .sort((one, other) => shared(other) - shared(one))[0];
}

/** Make the labels say that this happened. @param {Moment} moment @returns {(clip: Clip) => Edit | undefined} */
export const confirming = (moment) => (clip) =>
  markAt(clip, moment, moment.label)
    ? undefined
    : adding([moment.start, moment.end, moment.label, "", moment.region, []]);

/** Make the labels say that it did not. @param {Moment} moment @returns {(clip: Clip) => Edit} */
export const denying = (moment) => (clip) => {
  const mark = markAt(clip, moment, moment.label);
  const alike = clip.proposals.filter(
    ({ start, end, label, region }) =>
      label === moment.label &&
      region === moment.region &&
      start < moment.end &&
      moment.start < end,
  );
  return {
    ...(mark && removing(clip, mark)),
    watch: [[moment.start, moment.end]],
    reject: alike.map(asMark),
  };
};

/** @param {Mistake} mistake @returns {import("../editor/queue.js").Question} */
function question(mistake) {
  const { kind, label, reason } = mistake;
  const common = { title: `${KINDS[kind]}: ${label}`, detail: reason };
  if (kind === "loose times") {
    /** @param {Clip} clip */
    const takeModels = (clip) => {
      const mark = markAt(clip, mistake, label);
      return mark && mistake.detected ? moving(clip, mark, ...mistake.detected) : undefined;
    };
    return {
      ...common,
      question: `Are your times for “${label}” right?`,
      yes: ["Keep mine", () => undefined],
      no: ["Use the model's", takeModels],
    };
  }
  /** A label that the model took for another is changed, not doubled. @param {Clip} clip */
  const correct = (clip) => {
    const other =
      reason.startsWith("labelled as") && !markAt(clip, mistake, label) && markAt(clip, mistake);
    return other ? relabelling(clip, other, label) : confirming(mistake)(clip);
  };
  const isLabelled = kind === "not noticed";
  return {
    ...common,
    question: `Does “${label}” happen here?`,
    yes: [isLabelled ? "Yes" : "Yes, label it", correct],
    no: isLabelled ? ["No, remove it", denying(mistake)] : ["No", () => undefined],
  };
}

/** @type {ScreenBuilder} */
export async function mistakesScreen(query, signal) {
  const model = query.get("model") ?? "";
  const [all, names] = await Promise.all([call("model/mistakes", { model }), call("names")]);
  const refilter = () => queue.reload();
  /** @param {string} any @param {(mistake: Mistake) => string} part @returns {[string, string][]} */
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
      items: () =>
        all.filter(
          (m) => ["", KINDS[m.kind]].includes(kind.value) && ["", m.label].includes(label.value),
        ),
      question,
      lanes: ({ clip, region }) => call("model/lanes", { model, clip, region }),
      hasFilters: true,
      finished: () => empty("tick", "No such mistakes", "Try another kind or label."),
    },
    names,
    signal,
  );
  return queue.element;
}
