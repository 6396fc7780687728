// The frame: what is shown, and the warnings that the board itself cannot be relied on.
import { counted, fill, h } from "../shared/dom.js";
import { iconButton, sentence, toasts } from "../shared/feedback.js";
import { icon } from "../shared/icons.js";
import { hasToken, logOut } from "./api.js";
import { contact, isLost, keepInContact } from "./contact.js";
import { listProblems, loginForm } from "./dialogs.js";
import { historyScreen } from "./history.js";
import { ringing, showRinging } from "./ringing.js";
import { isSilenced, onSoundChange, play } from "./sound.js";
import { steadily } from "./steady.js";
import { showTiles, tiles } from "./tiles.js";
import { clockTime, dateAndTime } from "./words.js";

const tabs = [h("a", { href: "#" }, "Rooms"), h("a", { href: "#history" }, "History")];
const alarmCount = h("span");
const bell = h("button.count.bad", { onclick: () => scrollTo(0, 0) }, icon("bell"), alarmCount);
const [problemCount, firstProblem] = [h("span"), h("span.first")];
const problems = h("button.count.warn", icon("warning"), problemCount, firstProblem);
const clock = h("time");
const leave = iconButton("lock", "Log out", logOut);
const cause = h("p");
const lost = h(
  "div.lost-notice",
  { role: "alert" },
  icon("warning"),
  h("div", h("h1", "This board is not up to date, and will not ring for anyone"), cause),
);
const silent = h("button.silent", icon("silent"), "The sound is off. Press here to turn it on");
const login = loginForm();
const screen = h("div.screen", { hidden: true });

/** Setting the same text would have it read aloud again.
 * @param {HTMLElement} element @param {string} text */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function show() {
  const { state, failure } = contact;
  const needsLogin = failure?.status === 401;
  const isFirstVisit = needsLogin && !state && !hasToken();
  const isRed = isLost() && !isFirstVisit;
  const alarms = state?.rooms.flatMap((room) => room.alarms).length ?? 0;

  const isFirstState = state && screen.hidden;
  steadily(() => {
    document.body.classList.toggle("lost", isRed);
    lost.hidden = !isRed;
    login.hidden = !needsLogin;
    screen.hidden = !state;
    silent.hidden = !state || !isSilenced();
    if (state) {
      showRinging(state);
      showTiles(state);
    }
  });
  if (isFirstState) showScreen();
  const why = needsLogin ? "the login has lapsed" : (failure ?? "the daemon is not answering");
  say(cause, sentence(why) + (state ? ` It was last heard at ${dateAndTime(state.time)}.` : ""));
  say(alarmCount, `${alarms} ringing`);
  say(problemCount, counted(state?.problems.length ?? 0, "problem"));
  say(firstProblem, state?.problems[0] ?? "");
  say(clock, state ? clockTime(state.time) : "");
  bell.hidden = !alarms;
  problems.hidden = !state?.problems.length;
  leave.hidden = !hasToken();
  const headline = isRed ? "NO CONTACT" : alarms ? `${alarms} RINGING` : "Rooms";
  document.title = silent.hidden ? headline : `${headline} (sound off)`;

  if (alarms) play("alarm");
  else if (isRed && failure) play("lost"); // a tab that has only just woken has not failed yet
}

function showScreen() {
  const isHistory = location.hash === "#history";
  tabs.forEach((tab, index) => {
    tab.ariaCurrent = index === Number(isHistory) ? "page" : null;
  });
  if (contact.state) fill(screen, isHistory ? historyScreen(contact.state.rooms) : tiles);
}

/** Browsers offer this only over HTTPS and on localhost, and may refuse. */
const keepScreenOn = () => navigator.wakeLock?.request().catch(() => {});

problems.onclick = () => listProblems(contact.state?.problems ?? []);
silent.onclick = () => setTimeout(() => play("lost"), 300); // so that its volume can be judged
document.body.append(
  h(
    "div.top",
    h(
      "header.bar",
      h("img", { src: "shared/icon.svg", alt: "" }),
      h("nav", tabs),
      h("div.counts", bell, problems),
      clock,
      leave,
    ),
    lost,
  ),
  h("main", { tabIndex: -1 }, login, ringing, screen),
  silent,
  toasts,
);
addEventListener("hashchange", showScreen);
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
onSoundChange(show);
keepInContact(show);
