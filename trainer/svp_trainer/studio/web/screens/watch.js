// The way from an empty folder to a daemon that watches, and then what it sees and what has rung.

import { ask } from "/shared/dialog.js";
import { fill, h } from "/shared/dom.js";
import { button, iconButton, notice, sentence } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { blindness, dateAndTime, duration, STATES, stateText } from "/shared/words.js";
import { onDaemon } from "../activity.js";
import { call } from "../api.js";
import { askBroker, askConnection } from "../cameras/connection.js";
import { daemonPanel, following, waitingNotice } from "../cameras/daemon.js";
import { askRecipient, sendTest } from "../cameras/recipients.js";
import { link, rebuild } from "../routing.js";
import { walkSummary } from "./walk.js";

/** @type {ScreenBuilder} */
export async function watchScreen(_, signal) {
  const [cameras, walks, recipients, broker] = await Promise.all([
    call("cameras"),
    call("walks"),
    call("recipients"),
    call("broker"),
  ]);
  const placesOf = (/** @type {Camera} */ { name }) =>
    Object.hasOwn(walks, name) ? walks[name] : [];
  const done = [
    cameras.length > 0,
    cameras.length > 0 &&
      cameras.every((one) => !one.seesPeople || placesOf(one).some((p) => p.outcome === "seen")),
    recipients.length > 0 || !!broker,
    recipients.length > 0 && recipients.every(({ isConfirmed }) => isConfirmed),
    false,
  ];
  /** Only the next step's button stands out. @param {number} number */
  const style = (number) => (done.indexOf(false) === number ? "primary" : "plain");
  /** @param {number} number @param {string} title @param {Child} text @param {Child[]} content */
  const step = (number, title, text, ...content) =>
    h(
      `li.card.step.${done[number] ? "done" : "open"}`,
      h("span.number", done[number] ? icon("tick") : number + 1),
      h("div.stack", h("div", h("h2", title), !done[number] && h("p.muted", text)), content),
    );

  const steps = [
    step(
      0,
      "Add a camera",
      "Put it on a shelf or a wall, where it sees whole bodies and the floor.",
      h("div", cameras.map(cameraRow)),
      h(
        "div.row",
        button([icon("plus"), "Add a camera"], () => thenRebuild(askConnection()), style(0)),
      ),
    ),
    step(
      1,
      "Check where it points",
      "Someone lies down in a few places, and you see whether each would be noticed.",
      h(
        "div",
        cameras.map((camera) => walkRow(camera, placesOf(camera), style(1))),
      ),
    ),
    step(
      2,
      "Choose who is told",
      "They get a message on their phone when an alarm rings.",
      h("div", recipients.map(recipientRow), broker && entry("live", "The broker", broker)),
      h(
        "div.row",
        button([icon("plus"), "Add a person"], () => thenRebuild(askRecipient()), style(2)),
        !broker && button("I use Home Assistant", () => thenRebuild(askBroker()), "quiet"),
      ),
    ),
    step(
      3,
      "Send a test message",
      "Make sure that it really reaches them.",
      h(
        "div",
        recipients.map((one) => testRow(one, style(3))),
      ),
    ),
  ];
  const panel = daemonPanel(signal, cameras.length > 0);
  const [now, last] = [h("div.stack"), step(4, "Start watching", null, h("div"))];
  const sights = [roomsList(signal), rangCard(signal)];
  const intro = h(
    "p.muted",
    "Five steps, and a phone rings if someone stays on the floor. There is nothing to train, and the video stays on this computer.",
  );
  /** @type {boolean | undefined} */ let wasOn;
  onDaemon(({ state }) => {
    const isOn = state === "running" || state === "unknown";
    if (isOn === wasOn) return;
    wasOn = last.hidden = intro.hidden = isOn;
    if (isOn) {
      fill(now, h("section.card.stack", panel, sights[0]), sights[1], h("h2.heading", "Set-up"));
      now.scrollIntoView({ block: "center" });
    } else {
      fill(now);
      last.lastElementChild?.lastElementChild?.append(panel);
    }
  }, signal);
  return h(
    "div.page.stack.guide",
    h("h1", "Watch"),
    intro,
    waitingNotice(signal, cameras.length > 0),
    now,
    h("ol.stack", steps, last),
    h("small", "This is not a certified safety device. Do not let a life depend on it alone."),
    h(
      "p.muted",
      "To teach it actions of your own, record under Cameras, or begin here: ",
      h("a", { href: link("label") }, "I have videos already"),
    ),
  );
}

/** @param {Promise<unknown>} isChanged */
const thenRebuild = async (isChanged) => (await isChanged) && rebuild();

/** @param {import("/shared/icons.js").IconName} name @param {string} title @param {Child} text @param {Child[]} controls */
const entry = (name, title, text, ...controls) =>
  h("div.entry", icon(name), h("div.grow", h("b", title), h("small", text)), controls);

/** @param {Camera} camera */
function cameraRow({ name, address, alarms, problem }) {
  const others = Object.keys(alarms).filter((one) => one !== "fallen" && one !== "camera_down");
  const causes = [alarms.fallen && "someone on the floor", ...others].filter(Boolean);
  const rings = causes.length ? `Rings for ${causes.join(", ")}` : "It has no alarm";
  const text = problem ? h("small.bad", sentence(problem)) : `${address} · ${rings}`;
  const change = h("a.button", { href: link("cameras", { camera: name }) }, "Alarms and more");
  return entry("cameras", name, text, change);
}

/** @param {Camera} camera @param {Place[]} places @param {string} style */
function walkRow({ name, seesPeople }, places, style) {
  if (!seesPeople) return entry("standing", name, "Its model is not one of people.");
  const open = { href: link("walk", { camera: name }) };
  const misses = places.some(({ outcome }) => outcome !== "seen");
  const result = [
    walkSummary(places),
    misses && h("small.bad", "In the rest, no alarm would ring."),
  ];
  return places.length
    ? entry("standing", name, result, h("a.button", open, "Check again"))
    : entry("standing", name, "Not checked", h(`a.button.${style}`, open, "Do the walk test"));
}

/** @param {Recipient} recipient */
function recipientRow({ name, problem, after, daily, only }) {
  const text = [
    after ? `If nobody has answered in ${duration(after)}` : "At once",
    only?.length && `only for ${only.join(", ")}`,
    daily && `and each day at ${daily}`,
  ];
  const warning = h("p", "They will no longer be told of alarms.");
  const remove = () =>
    thenRebuild(
      ask(`Remove ${name}?`, warning, "Remove", () => call("recipient/remove", { name })),
    );
  return entry(
    "bell",
    name,
    problem ? sentence(problem) : text.filter(Boolean).join(", "),
    iconButton("bin", `Remove ${name}`, remove),
  );
}

/** @param {Recipient} recipient @param {string} style */
const testRow = ({ name, isConfirmed }, style) =>
  entry(
    isConfirmed ? "tick" : "bell",
    name,
    isConfirmed ? "A test message has arrived" : "Not tested",
    button("Send a test", () => thenRebuild(sendTest(name)), isConfirmed ? "plain" : style),
  );

/** @param {AbortSignal} signal */
const roomsList = (signal) =>
  following((daemon) => {
    if (daemon.state !== "running") return null;
    const rooms = daemon.rooms.map((room) =>
      entry(
        STATES[room.state][1],
        room.title,
        room.state === "blind" ? blindness(room.reason) : stateText(room),
      ),
    );
    const problems = daemon.problems.map((text) => h("p", `${text}.`));
    return [h("div", rooms), problems.length > 0 && notice("warn", problems)];
  }, signal);

/** @type {Record<string, string>} By the outcome in the daemon's history. */
const OUTCOMES = { ringing: "Ringing", answered: "Answered", wrong: "A false alarm" };

/** @param {AbortSignal} signal */
function rangCard(signal) {
  const rows = h("div");
  /** @param {Rung} alarm */
  const row = ({ title, text, start, rang_at, outcome, told, not_reached }) => {
    const facts = [
      dateAndTime(rang_at ?? start),
      OUTCOMES[outcome] ?? "Over",
      told.length > 0 && `Told: ${told.join(", ")}`,
      not_reached.length > 0 && `Not reached: ${not_reached.join(", ")}`,
    ];
    return entry("bell", `${title}: ${text}`, facts.filter(Boolean).join(" · "));
  };
  async function show() {
    const rang = await call("daemon/rang").catch(sentence);
    if (typeof rang === "string") fill(rows, h("small", rang));
    else fill(rows, rang.length ? rang.map(row) : h("small", "None has rung."));
  }
  onDaemon(({ state }) => state === "running" && show(), signal);
  // Who has been told changes while the status does not.
  const timer = setInterval(() => rows.isConnected && show(), 3000);
  signal.addEventListener("abort", () => clearInterval(timer));
  return h("section.card.stack", h("h2", "Latest alarms"), rows);
}
