// The frame around every screen.

import { fill, h } from "/shared/dom.js";
import { busy, button, empty, Failure, failed, sentence, toast, toasts } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onActivity, onTaskEnd, refreshActivity, refreshDaemon } from "./activity.js";
import { call, takeToken } from "./api.js";
import { following, headline, ringingBar } from "./cameras/daemon.js";
import { link, rebuild, route } from "./routing.js";
import { camerasScreen } from "./screens/cameras.js";
import { disagreementsScreen } from "./screens/disagreements.js";
import { labelScreen } from "./screens/label.js";
import { liveScreen } from "./screens/live.js";
import { mistakesScreen } from "./screens/mistakes.js";
import { proposalsScreen, reviewScreen } from "./screens/review.js";
import { trainScreen } from "./screens/train.js";
import { walkScreen } from "./screens/walk.js";
import { watchScreen } from "./screens/watch.js";
import { TASKS } from "./ui/task.js";

const TABS = {
  watch: "Watch",
  cameras: "Cameras",
  label: "Label",
  train: "Train",
  review: "Review",
  live: "Go live",
};

/** Each with the tab that it belongs to. @type {Map<string, [keyof TABS, ScreenBuilder]>} */
const SCREENS = new Map([
  ["watch", ["watch", watchScreen]],
  ["walk", ["watch", walkScreen]],
  ["cameras", ["cameras", camerasScreen]],
  ["label", ["label", labelScreen]],
  ["proposals", ["label", proposalsScreen]],
  ["train", ["train", trainScreen]],
  ["mistakes", ["train", mistakesScreen]],
  ["review", ["review", reviewScreen]],
  ["live", ["live", liveScreen]],
  ["disagreements", ["live", disagreementsScreen]],
]);

const main = h("main", { tabIndex: -1 });
const folder = h("small");
const running = h("div");
const watching = following((daemon) => {
  const [text, tone] = headline(daemon);
  const waits = daemon.state === "running" && (daemon.changes.length > 0 || daemon.refusal);
  const isWorthSaying = daemon.state !== "asking" && tone !== "off";
  return (
    isWorthSaying &&
    h(
      "a",
      { href: link("watch") },
      h(`i.dot.${waits ? "warn" : tone}`),
      text,
      waits && ". Changes wait",
    )
  );
});
const offline = h("p.offline", { role: "alert", hidden: true });
const tabs = Object.entries(TABS).map(([name, title]) =>
  h("a", { href: link(name) }, icon(/** @type {keyof TABS} */ (name)), title),
);
let visit = new AbortController();
let shownScreen = "";

async function showScreen() {
  takeToken();
  visit.abort();
  refreshDaemon().catch(() => {}); // `keepInTouch` reports a studio that does not answer
  visit = new AbortController();
  const { signal } = visit;
  const { screen, query } = route();
  const slow = setTimeout(() => signal.aborted || fill(main, busy("Loading…")), 250);
  let content;
  try {
    await refreshActivity();
    const [tab, build] = SCREENS.get(screen) ?? [];
    if (!tab || !build) {
      const clips = await call("clips").catch(() => [null]); // the Label screen says what is wrong
      if (route().screen === screen) location.replace(link(clips.length ? "label" : "watch"));
      return;
    }
    document.title = `${TABS[tab]} · stream-svp studio`;
    for (const a of tabs) a.ariaCurrent = a.hash === link(tab) ? "page" : null;
    content = await build(query, signal);
  } catch (error) {
    const advice =
      "Open the link that stream-svp studio printed in its terminal. It holds the key.";
    const isLocked = error instanceof Failure && error.status === 401;
    content = isLocked ? empty("lock", "The studio is locked", advice) : failed(error, rebuild);
  } finally {
    clearTimeout(slow);
  }
  if (signal.aborted) return;
  fill(main, content);
  if (screen !== shownScreen) main.scrollTop = 0;
  shownScreen = screen;
  main.focus({ preventScroll: true });
}

/** Whether the screen has a place for this task's news. @param {Task["kind"]} kind */
const isOnShow = (kind) =>
  [...main.querySelectorAll(`.task.${kind}`)].some((panel) =>
    panel.parentElement?.checkVisibility(),
  );

async function keepInTouch() {
  try {
    await refreshActivity();
    offline.hidden = true;
  } catch (error) {
    offline.textContent = sentence(error);
    offline.hidden = false;
  }
  setTimeout(keepInTouch, 1000);
}

async function followDaemon() {
  await refreshDaemon().catch(() => {});
  setTimeout(followDaemon, 2000);
}

/** It can be stopped from here, even if its camera has been taken out of svp.toml. @param {string} camera */
function recordingLine(camera) {
  const stop = button("End", () => call("record/stop", { camera }).then(refreshActivity), "quiet");
  stop.ariaLabel = `End the recording of ${camera}`;
  const open = h("a", { href: link("cameras", { camera }) }, h("i.dot.bad"), `Recording ${camera}`);
  return h("div.recording", open, stop);
}

onActivity(({ folder: name, task, recordings }) => {
  folder.textContent = name;
  const recorded = Object.keys(recordings).filter((camera) => recordings[camera].isOn);
  const kind = task?.state === "running" ? task.kind : undefined;
  const key = JSON.stringify([recorded, kind]);
  if (running.dataset.key === key) return;
  running.dataset.key = key;
  fill(
    running,
    recorded.map(recordingLine),
    kind && h("a", { href: link(TASKS[kind].screen) }, h("i.spinner"), TASKS[kind].doing),
  );
});

document.body.append(
  h(
    "nav",
    { ariaLabel: "Screens" },
    h("header", h("img", { src: "/shared/icon.svg", alt: "" }), h("p", h("b", "Studio"), folder)),
    tabs,
    h("div.running", running, watching),
  ),
  h("div.content", ringingBar(), main),
  offline,
  toasts,
);
window.addEventListener("hashchange", showScreen);
await showScreen();
onTaskEnd(({ kind, state, problem }) => {
  if (state === "done") toast(TASKS[kind].done);
  else if (problem && !isOnShow(kind)) toast(`${TASKS[kind].failed} ${sentence(problem)}`, "bad");
});
keepInTouch();
followDaemon();
