// Train a model, and say in plain words how it does.

import { counted, field, h, select, swatch } from "/shared/dom.js";
import { empty, notice } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onTaskEnd } from "../activity.js";
import { call } from "../api.js";
import { colourer } from "../editor/lanes.js";
import { go, link } from "../routing.js";
import { taskButton, taskPanel } from "../ui/task.js";
import { modelTitle, verdictCard } from "../ui/verdicts.js";

const ENOUGH = 20;

/** @type {[string, string][]} */
const KINDS = [
  ["scene", "This scene, or these animals"],
  ["people", "People, in any room"],
  ["ready-made", "Improve the ready-made model of falls"],
];
const NO_ACTIONS =
  "Your clips have no action in them. The ready-made model of falls can learn from those to raise fewer false alerts.";
const TESTS = {
  unseen: "Each clip was judged by a model that was trained without it.",
  tuning: "A rough estimate: these parts of your clips also chose its settings, so it may flatter.",
  simulation: "It has been tested only on simulated people.",
};

/** @type {ScreenBuilder} */
export async function trainScreen(query, signal) {
  const [names, models, choices] = await Promise.all([
    call("names"),
    call("models"),
    call("train/choices"),
  ]);
  const used = names.filter(({ count }) => count);
  if (!choices.kinds.length && !models.length) {
    const text = `Mark about ${ENOUGH} examples of each action that you want noticed. A handful is enough for a first try.`;
    const start = h("a.button.primary", { href: link("label") }, "Label some clips");
    return h("div.page", empty("train", "Nothing to learn from yet", text, start));
  }
  onTaskEnd(({ kind, state }) => kind === "train" && state !== "failed" && go("train"), signal);
  const model = models.find(({ name }) => name === query.get("model")) ?? models[0];
  return h(
    "div.page.stack",
    h("h1", "Train"),
    choices.kinds.length > 0 && trainingCard(used, choices, signal),
    taskPanel("train", signal),
    model && (await results(model, models, names)),
  );
}

/** @param {LabelName[]} names @param {Choices} offered @param {AbortSignal} signal */
function trainingCard(names, offered, signal) {
  const kinds = KINDS.filter(([name]) => offered.kinds.includes(name));
  const kind = select("What it is for", kinds, offered.kind);
  const views = offered.cameras.map((name) => /** @type {[string, string]} */ ([name, name]));
  const camera = select("Regions and masks of", [...views, ["", "No camera"]], offered.camera);
  const test = h("input", { type: "checkbox", checked: true });
  const testing = h("label.check", test, "Test it well (about four times as long)");
  const slow = h("small.check", "This takes some minutes, and longer the first time.");
  function showKind() {
    testing.hidden = kind.value === "ready-made";
    slow.hidden = !testing.hidden;
  }
  kind.addEventListener("change", showKind);
  showKind();

  function start() {
    const choices = { kind: kind.value, camera: camera.value };
    return call("train", { choices: { ...choices, purpose: test.checked ? "test" : "quick" } });
  }

  const stock = names.map(({ label, colour, count }) => {
    const bar = h("progress", { max: ENOUGH, value: count, ariaLabel: `Examples of ${label}` });
    bar.style.setProperty("--accent", colour);
    const amount = count < ENOUGH ? `${count} of about ${ENOUGH}` : counted(count, "example");
    return h("div", h("p.row", swatch(colour), h("b.grow", label), h("small", amount)), bar);
  });
  return h(
    "section.card.stack",
    stock.length ? h("div.stock", stock) : h("p", NO_ACTIONS),
    h(
      "div.row.bottom",
      kinds.length > 1 && field("What it is for", kind),
      views.length > 0 && field("Regions and masks of", camera),
      h("div.grow", testing, slow),
      taskButton([icon("train"), "Train a model"], start, signal),
    ),
  );
}

/** @param {Model} model @param {Model[]} models @param {LabelName[]} names */
async function results(model, models, names) {
  const mistakes = await call("model/mistakes", { model: model.name });
  const titles = models.map(
    ({ name }) => /** @type {[string, string]} */ ([name, modelTitle(name)]),
  );
  const cards = model.verdicts.map((verdict) => {
    const own = mistakes.filter(({ label }) => label === verdict.label);
    const answered = own.filter(({ answer }) => answer).length;
    const href = link("mistakes", { model: model.name, label: verdict.label });
    const watch =
      own.length > 0 &&
      h(
        "a",
        { href },
        `Watch ${counted(own.length, "mistake")}`,
        answered > 0 && ` (${answered} answered)`,
      );
    return verdictCard(verdict, colourer(names)(verdict.label), watch);
  });
  const all = h(
    "a.button",
    { href: link("mistakes", { model: model.name }) },
    "Go through the mistakes",
  );
  return [
    h(
      "div.row.heading",
      h("div.grow", h("h2", "How it does"), model.tested && h("small", TESTS[model.tested])),
      select("Model", titles, model.name, (name) => go("train", { model: name })),
      mistakes.length > 0 && all,
      h("a.button", { href: link("live", { model: model.name }) }, "Use it", icon("next")),
    ),
    model.tested === "simulation"
      ? simulationCard(model)
      : cards.length
        ? h("div.cards", cards)
        : notice(
            "info",
            `This model was not trained here, so there are no results. It knows ${model.labels.join(", ")}.`,
          ),
  ];
}

/** A grade, or advice on what to record, would say nothing of the user's room.
 * @param {Model} model */
const simulationCard = ({ verdicts }) =>
  h(
    "section.card.stack",
    h(
      "p",
      h("b", "Next: "),
      "Record a few more minutes, and compare it with the running model under Go live. That shows how it does in your room.",
    ),
    h(
      "table",
      verdicts.map(({ label, found }) => h("tr", h("td", label), h("td.muted", found))),
    ),
  );
