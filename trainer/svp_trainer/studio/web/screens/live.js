// Compare a new model with the running one, and put it live or go back.

import { field, h, select } from "/shared/dom.js";
import { button, empty, toast } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onTaskEnd } from "../activity.js";
import { call } from "../api.js";
import { askBroker } from "../cameras/connection.js";
import { daemonPanel, following, waitingNotice } from "../cameras/daemon.js";
import { go, link, rebuild } from "../routing.js";
import { comparisonCard } from "../ui/comparison.js";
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
  // The camera's own model is among them, so the choice does not change when it is put live.
  const candidates = [...models.map(({ name }) => name), "people"];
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
    waitingNotice(signal, true),
    h("section.card.stack", daemonPanel(signal), brokerRow(broker)),
    h(
      "div.cards",
      runningCard(camera, status, signal),
      candidateCard(camera, candidates, candidate, signal),
    ),
    taskPanel("compare", signal),
    compared?.candidate === candidate && compared && comparisonCard(compared),
  );
}

/** @param {ReloadOutcome} outcome @param {Camera} camera @param {string} model */
function announce(outcome, { name, withOwnModel }, model) {
  const when = {
    applied: "now uses",
    waiting: "will, once the daemon has loaded it, use",
    stopped: "will, once the daemon is started, use",
  }[outcome];
  const but = withOwnModel.length ? `, except in ${withOwnModel.join(" and ")}` : "";
  toast(`${name} ${when} ${modelTitle(model)}${but}.`);
  rebuild();
}

/** @param {string | null} broker */
function brokerRow(broker) {
  const change = async () => (await askBroker()) && rebuild();
  return h(
    "div.entry",
    h(
      "small.grow",
      broker
        ? `The settings name the broker ${broker}.`
        : "A broker is needed only for Home Assistant, or other programs.",
    ),
    button(broker ? "Change broker" : "Set the broker", change, "quiet"),
  );
}

/** @param {Camera} camera @param {LiveStatus} status @param {AbortSignal} signal */
function runningCard(camera, { previous }, signal) {
  const { name, model, withOwnModel } = camera;
  const earlier = Object.hasOwn(previous, name) && previous[name];
  const back = async () =>
    announce(await call("live/back", { camera: name, before: model ?? "" }), camera, earlier || "");
  const running = following(
    (daemon) => {
      const views = daemon.state === "running" ? daemon.views.filter((v) => v.camera === name) : [];
      if (!views.length) {
        const own =
          withOwnModel.length > 0 &&
          h("p.muted", `${withOwnModel.join(", ")}: another, named in svp.toml.`);
        return [h("small", `Chosen for ${name}, but not running`), h("h2", modelTitle(model)), own];
      }
      const isChosen =
        views.some((view) => view.model === model) || views.length === withOwnModel.length;
      return [
        h("small", `Running on ${name}`),
        views.map((view) => h("h2", view.region && `${view.region}: `, modelTitle(view.model))),
        !isChosen && h("p.muted", `${modelTitle(model)} is chosen, but is not yet in use.`),
      ];
    },
    signal,
    h("div.stack.grow"),
  );
  return h(
    "section.card.stack",
    running,
    earlier && h("div.row", button([icon("undo"), `Go back to ${modelTitle(earlier)}`], back)),
  );
}

/** @param {Camera} settings @param {string[]} candidates @param {string} model @param {AbortSignal} signal */
function candidateCard(settings, candidates, model, signal) {
  const { name: camera, model: before } = settings;
  if (candidates.every((name) => name === before)) {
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
    announce(await call("live/put", { camera, model, before }), settings, model);
  return h(
    "section.card.stack",
    field(
      "New model",
      select("New model", titles, model, (name) => go("live", { camera, model: name })),
    ),
    h(
      "p.muted.grow",
      model === before
        ? `This is the model that ${camera} has.`
        : "Compare them on clips that neither has learned from. You can always go back.",
    ),
    h(
      "div.row",
      { hidden: model === before },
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
