// One camera: its live picture, its shapes and its alarms.

import { ask } from "/shared/dialog.js";
import { counted, fill, h, select } from "/shared/dom.js";
import { attempt, button, empty, iconButton, notice, sentence } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { clock } from "../../../evaluation/report/timeline_drawing.js";
import { onActivity, refreshActivity, refreshDaemon } from "../activity.js";
import { call } from "../api.js";
import { alarmsCard } from "../cameras/alarms.js";
import { askConnection, askPassword } from "../cameras/connection.js";
import { waitingNotice } from "../cameras/daemon.js";
import { liveView } from "../cameras/live_view.js";
import { shapeEditor } from "../cameras/shapes.js";
import { turnOffer } from "../cameras/turning.js";
import { go, link } from "../routing.js";
import { modelTitle } from "../ui/verdicts.js";

/** @type {ScreenBuilder} */
export async function camerasScreen(query, signal) {
  const cameras = await call("cameras");
  /** @param {Promise<string | false>} saved */
  const open = async (saved) => {
    const camera = await saved;
    if (camera) go("cameras", { camera });
  };
  const add = (/** @type {string} */ style) =>
    button([icon("plus"), "Add a camera"], () => open(askConnection()), style);
  const waiting = waitingNotice(signal, cameras.length > 0);
  if (!cameras.length) {
    const text =
      "Connect a camera, record what it sees, and mark what matters. The studio learns the rest. Everything stays on this computer.";
    const videos = h("a.button", { href: link("label") }, "I have videos already");
    return h(
      "div.page",
      waiting,
      empty("cameras", "Teach a camera what to notice", text, add("primary"), videos),
    );
  }
  let camera = cameras.find(({ name }) => name === query.get("camera")) ?? cameras[0];
  const { name } = camera;
  const [alarms, notices] = [h("div"), h("div.stack")];
  const shapes = shapeEditor(name, () => refresh(true), signal);
  const turn = turnOffer(camera, () => go("cameras", { camera: name }));
  const view = liveView(name, shapes.overlay, signal, {
    names: await call("names").catch(() => []),
    onPicture: ({ postures }) => turn.see(postures),
  });

  const read = async () => (await call("cameras")).find((other) => other.name === name) ?? camera;

  /** Take in what another tab or program has changed. */
  async function catchUp() {
    const now = await read();
    if (JSON.stringify(now) !== JSON.stringify(camera)) await refresh(true);
  }

  async function refresh(isChanged = false) {
    if (isChanged) {
      attempt(refreshDaemon);
      camera = await read();
    }
    shapes.show(camera.shapes);
    fill(
      alarms,
      alarmsCard(camera, () => refresh(true)),
    );
    const regionsOnly =
      camera.seesPeople &&
      camera.shapes.some(({ kind }) => kind === "regions") &&
      "Only the regions are watched. Someone who falls outside them is not noticed.";
    fill(
      notices,
      camera.problem && notice("warn", sentence(camera.problem)),
      regionsOnly && notice("warn", regionsOnly),
    );
  }

  async function remove() {
    const text = h("p", "Its settings are removed from svp.toml. Its clips and labels stay.");
    if (await ask(`Remove ${name}?`, text, "Remove", () => call("camera/remove", { name })))
      go("cameras");
  }

  const walk = h(
    "a.button",
    { href: link("walk", { camera: name }) },
    icon("standing"),
    "Walk test",
  );
  shapes.card.append(h("div.row", turn.button, camera.seesPeople && walk));
  await refresh();
  window.addEventListener("focus", () => attempt(catchUp), { signal });
  const tabs = cameras.map((other) =>
    h(
      "a.button.chip",
      {
        href: link("cameras", { camera: other.name }),
        ariaCurrent: other === camera ? "true" : null,
      },
      other.name,
    ),
  );
  return h(
    "div.page.wide.stack",
    h(
      "div.row",
      h("div.grow", h("h1", name), h("small", `${camera.address} · ${modelTitle(camera.model)}`)),
      cameras.length > 1 && tabs,
      iconButton("pencil", "Change its address", () => open(askConnection(name))),
      iconButton("lock", "Change its password", () =>
        open(askPassword(name).then((is) => is && name)),
      ),
      iconButton("bin", "Remove the camera", remove),
      add("plain"),
    ),
    waiting,
    notices,
    turn.offer,
    h("div.camera", view, h("div.stack", alarms, shapes.card, recordCard(name, signal))),
  );
}

/** @param {string} camera @param {AbortSignal} signal */
function recordCard(camera, signal) {
  const minutes = select(
    "For how long",
    [
      ["5", "5 min"],
      ["30", "30 min"],
      ["120", "2 hours"],
      ["1440", "1 day"],
    ],
    "30",
  );
  const begin = () =>
    call("record/start", { camera, minutes: Number(minutes.value) }).then(refreshActivity);
  const start = button([h("i.dot.bad"), "Record"], begin);
  const stop = button("Stop", () => call("record/stop", { camera }).then(refreshActivity), "no");
  const [status, label] = [h("small"), h("a", { href: link("label") }, "Label them")];
  onActivity(({ recordings }) => {
    const recording = Object.hasOwn(recordings, camera) ? recordings[camera] : undefined;
    const isOn = recording?.isOn ?? false;
    const hadFocus = [start, stop].some((control) => control === document.activeElement);
    [start.hidden, minutes.hidden, stop.hidden] = [isOn, isOn, !isOn];
    if (hadFocus) (isOn ? stop : start).focus();
    status.classList.toggle("bad", !!recording?.problem);
    label.hidden = !recording?.clips;
    const breaks = recording?.isLost
      ? "The camera is away, and it goes on when that is back. "
      : recording?.breaks
        ? `The camera was away ${counted(recording.breaks, "time")}. `
        : "";
    const saved = `${breaks}${counted(recording?.clips ?? 0, "clip")} saved. `;
    status.textContent = !recording
      ? "Act out what it should notice, and things that only look like it."
      : isOn
        ? `Recording for ${clock(recording.seconds)}. ${saved}`
        : `${recording.problem ? `${sentence(recording.problem)} ` : ""}${saved}`;
  }, signal);
  return h(
    "section.card.stack",
    h("div.row", h("h2.grow", "Clips"), minutes, start, stop),
    h("p", status, label),
  );
}
