// What the daemon does, what waits for it, and what rings. All of it is the daemon's own word.

import { ask } from "/shared/dialog.js";
import { counted, fill, h } from "/shared/dom.js";
import { button, notice, sentence, toast } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onDaemon, refreshDaemon } from "../activity.js";
import { call } from "../api.js";

/** @type {Record<string, string>} By key of svp.toml. */
const PARTS = { notify: "who is told", mqtt: "the broker", monitor: "the board" };
const listed = (/** @type {string[]} */ names) => new Intl.ListFormat("en").format(names);

/** A place that follows the daemon. It is filled again only if what it shows has changed.
 * @param {(daemon: DaemonStatus) => Child} build @param {AbortSignal} [signal] */
export function following(build, signal, place = h("div.stack")) {
  onDaemon((daemon) => {
    const fresh = h("div", build(daemon));
    if (fresh.innerHTML !== place.innerHTML) fill(place, [...fresh.children]);
  }, signal);
  return place;
}

/** In a few words, with a tone. @param {DaemonStatus} daemon @returns {[string, string]} */
export function headline(daemon) {
  if (daemon.state === "asking") return ["Asking the daemon…", "off"];
  if (daemon.state === "starting") return ["Starting…", "warn"];
  if (daemon.state === "unknown") return ["It may not be watching", "bad"];
  if (daemon.state !== "running") return ["Not watching", daemon.problem ? "bad" : "off"];
  const { rooms, problems } = daemon;
  const seeing = rooms.filter(({ state }) => state !== "blind" && state !== "paused").length;
  if (!seeing) return ["Running, but no camera sees", "bad"];
  const some = seeing < rooms.length ? `${seeing} of ` : "";
  return [
    `Watching ${some}${counted(rooms.length, "camera")}`,
    some || problems.length ? "warn" : "good",
  ];
}

/** @param {DaemonStatus} daemon */
function explanation(daemon) {
  if (daemon.state === "unknown") return sentence(daemon.problem);
  if (daemon.state === "stopped")
    return daemon.problem
      ? `It was started, but has stopped. ${sentence(daemon.problem)}`
      : "Nobody would be told of an alarm. Once started, it watches day and night, also when the studio is closed.";
  if (daemon.state !== "running") return "This takes a moment.";
  const { recipients, broker } = daemon;
  return [
    recipients.length > 0 && `Alarms go to ${listed(recipients)}. `,
    broker && `Events go to ${broker}. `,
    !recipients.length && !broker && "It tells nobody: alarms show only here and on the board.",
  ];
}

async function stop() {
  const text = h("p", "No camera will be watched, and nobody will be told of an alarm.");
  await ask("Stop watching?", text, "Stop", () => call("daemon/stop").then(refreshDaemon));
}

async function start() {
  await Promise.all([call("daemon/start"), refreshDaemon()]);
  await refreshDaemon();
}

/** @param {AbortSignal} signal @param {boolean} [canStart] */
export const daemonPanel = (signal, canStart = true) =>
  following((daemon) => {
    const [title, tone] = headline(daemon);
    const startButton = button([icon("play"), "Start watching"], start, "primary");
    startButton.disabled = !canStart;
    const board = daemon.state === "running" && daemon.board?.replace("0.0.0.0", "127.0.0.1");
    return [
      h(
        "div.row.status",
        h(`i.dot.${tone}`),
        h("div.grow", h("b", title), h("p.muted", explanation(daemon))),
        board && h("a.button", { href: `http://${board}/`, target: "_blank" }, "Open the board"),
        daemon.state === "stopped" && startButton,
        daemon.isOurs && button("Stop watching", stop),
      ),
      daemon.isOurs &&
        notice(
          "info",
          h("b", "It will not come back after this computer is restarted. "),
          "You can close the studio, but after a restart, open it and start watching again. To have it start by itself, make it a service: see “Keep it running” in ",
          h("code", "docs/guides/home.md"),
          ", which comes with stream-svp.",
        ),
      daemon.state === "stopped" &&
        canStart &&
        h("small", "In a terminal, the same is ", h("code", daemon.command)),
    ];
  }, signal);

/** @param {string} key Such as "cameras.hall". @param {Room[]} rooms */
function changeText(key, rooms) {
  if (!key.startsWith("cameras.")) return PARTS[key] ?? key;
  const name = key.slice("cameras.".length);
  return `the ${rooms.some(({ camera }) => camera === name) ? "" : "new "}camera ${name}`;
}

async function apply() {
  const outcome = await call("daemon/apply").finally(refreshDaemon);
  if (outcome === "applied") toast("The daemon has the new settings.");
  if (outcome === "stopped") toast("The daemon is not running, so nothing is watched.", "bad");
}

/** How svp.toml differs from what runs. @param {AbortSignal} signal @param {boolean} hasCameras */
export const waitingNotice = (signal, hasCameras) =>
  following((daemon) => {
    if (daemon.state !== "running") return null;
    const { changes, refusal, rooms, needsRestart } = daemon;
    if (daemon.isReloading) {
      const text = "The daemon is taking up the new settings. Until then, it runs the old ones.";
      return notice("info", h("p.row", h("i.spinner"), text));
    }
    if (refusal)
      return notice(
        "warn",
        hasCameras
          ? `The daemon goes on with its old settings, and cannot take the new ones: ${refusal}`
          : "You have removed the last camera, but the daemon watches it until you stop that.",
      );
    const parts = listed(changes.map((key) => changeText(key, rooms)));
    return [
      changes.length > 0 &&
        notice(
          "warn",
          h(
            "div.row.status",
            h("p.grow", `Saved, but not yet in use: ${parts}.`),
            button("Apply now", apply, "primary"),
          ),
        ),
      needsRestart.length > 0 &&
        notice("warn", `Stop the daemon and start it again, to change ${listed(needsRestart)}.`),
    ];
  }, signal);

/** For the top of every screen. */
export const ringingBar = () =>
  following(
    (daemon) =>
      (daemon.state === "running" ? daemon.alarms : []).map(({ id, camera, title, text }) => {
        const answer = () => call("daemon/acknowledge", { camera, id }).finally(refreshDaemon);
        return h(
          "div.row",
          { id },
          icon("bell"),
          h("p.grow", h("b", title), `: ${text}`),
          button("Acknowledge", answer),
        );
      }),
    undefined,
    h("div.ringing", { role: "alert", ariaLabel: "Ringing" }),
  );
