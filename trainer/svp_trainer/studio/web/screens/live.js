// Compare a new model with the running one, and put it live or go back.

import { ask } from "/shared/dialog.js";
import { counted, field, h, select } from "/shared/dom.js";
import { button, empty, toast } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onTaskEnd } from "../activity.js";
import { call } from "../api.js";
import { go, link, rebuild } from "../routing.js";
import { loginFields } from "../ui/forms.js";
import { taskButton, taskPanel } from "../ui/task.js";
import { modelTitle } from "../ui/verdicts.js";

/** @type {ScreenBuilder} */
export async function liveScreen(query, signal) {
  const [cameras, models, status, broker, comparison] = await Promise.all([
    call("cameras"),
    call("models"),
    call("live"),
    call("broker"),
    call("live/comparison"),
  ]);
  if (!cameras.length) {
    const add = h("a.button.primary", { href: link("cameras") }, "Add a camera");
    return h("div.page", empty("live", "No camera yet", "A model goes live on a camera.", add));
  }
  onTaskEnd(({ kind }) => kind === "compare" && rebuild(), signal);
  const camera =
    cameras.find(({ name }) => name === (query.get("camera") ?? comparison?.camera)) ?? cameras[0];
  const candidates = [...models.map(({ name }) => name), "people"].filter(
    (name) => name !== camera.model,
  );
  const compared =
    comparison?.camera === camera.name && comparison.running === camera.model ? comparison : null;
  const candidate = candidates.find((name) => name === query.get("model")) ?? candidates[0];
  const names = cameras.map(({ name }) => /** @type {[string, string]} */ ([name, name]));
  return h(
    "div.page.stack",
    h(
      "div.row",
      h("h1.grow", "Go live"),
      cameras.length > 1 &&
        select("Camera", names, camera.name, (name) => go("live", { camera: name })),
    ),
    daemonCard(status, broker),
    h(
      "div.cards",
      runningCard(camera, status),
      candidateCard(camera, candidates, candidate, signal),
    ),
    taskPanel("compare", signal),
    compared?.candidate === candidate && compared && comparisonCard(compared),
  );
}

/** @param {boolean} isReloaded @param {string} camera @param {string} model */
function announce(isReloaded, camera, model) {
  const when = isReloaded ? "now uses" : "will, once the daemon is started, use";
  toast(`${camera} ${when} ${modelTitle(model)}.`);
  go("live", { camera });
}

/** @param {LiveStatus} status @param {string | null} broker */
function daemonCard({ isRunning, config }, broker) {
  async function setBroker() {
    const hint = "The MQTT broker that Home Assistant, or whatever takes the events, uses.";
    const { fields, login } = loginFields("mqtt://192.168.1.10", hint);
    if (await ask("Broker", fields, "Save", () => call("broker/set", login()))) rebuild();
  }
  const apply = async () =>
    toast(
      (await call("live/reload")) ? "The daemon has the new settings." : "The daemon has stopped.",
    );
  const quoted = /^[\w./-]+$/.test(config) ? config : `'${config.replaceAll("'", "'\\''")}'`;
  const advice = isRunning
    ? `It sends events to ${broker}.`
    : broker
      ? ["Start it with ", h("code", `stream-svp run ${quoted}`)]
      : "It watches the cameras day and night, without the studio. First it needs a broker.";
  return h(
    "section.card.row",
    h(`i.dot.${isRunning ? "good" : "off"}`),
    h(
      "div.grow",
      h("b", `The daemon is ${isRunning ? "running" : "not running"}`),
      h("p.muted", advice),
    ),
    isRunning && button("Apply camera changes", apply),
    button(broker ? "Change broker" : "Set the broker", setBroker, broker ? "quiet" : "primary"),
  );
}

/** @param {Camera} camera @param {LiveStatus} status */
function runningCard({ name, model, labels }, { previous }) {
  const earlier = Object.hasOwn(previous, name) && previous[name];
  const back = async () =>
    announce(await call("live/back", { camera: name, before: model ?? "" }), name, earlier || "");
  return h(
    "section.card.stack",
    h("small", `Running on ${name}`),
    h("h2", modelTitle(model)),
    h("p.muted.grow", labels.join(", ")),
    earlier && h("div.row", button([icon("undo"), `Go back to ${modelTitle(earlier)}`], back)),
  );
}

/** @param {Camera} camera @param {string[]} candidates @param {string | undefined} model @param {AbortSignal} signal */
function candidateCard({ name: camera, model: before }, candidates, model, signal) {
  if (!model) {
    const train = h("a.button", { href: link("train") }, "Train a model");
    return h(
      "section.card.stack",
      h("small", "New model"),
      h("p.grow", "There is no other yet."),
      h("div.row", train),
    );
  }
  const titles = candidates.map(
    (name) => /** @type {[string, string]} */ ([name, modelTitle(name)]),
  );
  const put = async () =>
    announce(await call("live/put", { camera, model, before }), camera, model);
  return h(
    "section.card.stack",
    field(
      "New model",
      select("New model", titles, model, (name) => go("live", { camera, model: name })),
    ),
    h(
      "p.muted.grow",
      "Compare them on clips that neither has learned from. You can always go back.",
    ),
    h(
      "div.row",
      taskButton(
        "Compare",
        () => call("live/compare", { camera, candidate: model }),
        signal,
        "plain",
      ),
      button([icon("live"), "Put it live"], put, "primary"),
    ),
  );
}

/** @param {Comparison} comparison */
function comparisonCard({ clips, labelled, verdicts, disagreements }) {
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
  const rows = labels.map((label) =>
    h("tr", h("th", label), cell(verdicts.running, label), cell(verdicts.candidate, label)),
  );
  const basis = labelled
    ? `The scores are from the watched parts of ${counted(labelled, "clip")}.`
    : `None is labelled yet, so there are no scores.${disagreements.length ? " Say who is right where they disagree." : ""}`;
  const watch = disagreements.length
    ? h(
        "a.button",
        { href: link("disagreements") },
        `Watch ${counted(disagreements.length, "disagreement")}`,
      )
    : h("span.badge.good", "They agree");
  return h(
    "section.card.stack",
    h(
      "div.row",
      h(
        "div.grow",
        h("h2", `On ${counted(clips, "clip")} that neither has seen`),
        h("small", basis),
      ),
      watch,
    ),
    rows.length > 0 &&
      h("table", h("tr", h("th", "Label"), h("th", "Running"), h("th", "New")), rows),
  );
}
