// The frame: what is shown, and the warnings that the board itself cannot be relied on.
import { fill, h } from "../shared/dom.js";
import { iconButton, sentence, toasts } from "../shared/feedback.js";
import { icon } from "../shared/icons.js";
import { clockTime, dateAndTime } from "../shared/words.js";
import { hasToken, logOut } from "./api.js";
import { contact, isLost, keepInContact } from "./contact.js";
import { listProblems, loginForm } from "./dialogs.js";
import { historyScreen } from "./history.js";
import { ringing, showRinging } from "./ringing.js";
import { isSilenced, onSoundChange, play } from "./sound.js";
import { steadily } from "./steady.js";
import { showTiles, tiles } from "./tiles.js";

const tabs = [h("a", { href: "#" }, "Rooms"), h("a", { href: "#history" }, "History")];
const bell = h("button.count.bad", { onclick: () => main.scrollTo(0, 0) });
const problems = h("button.count.warn");
const clock = h("time");
const leave = iconButton("lock", "Log out", logOut);
const cause = h("p");
const lost = h(
  "div.lost-notice",
  { role: "alert" },
  icon("warning"),
  h("div", h("h1", "No contact: new alarms will not show here"), cause),
);
const silent = h("button.silent", icon("silent"), "No sound! Press here to turn it on");
const login = loginForm();
const screen = h("div.screen", { hidden: true });
const main = h("main", { tabIndex: -1 }, login, ringing, screen);

/** Setting the same text would have it read aloud again.
 * @param {HTMLElement} element @param {string} text */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A phone has room only for the number.
 * @param {HTMLElement} chip @param {"bell" | "warning"} sign @param {number} count
 * @param {string} noun */
function showCount(chip, sign, count, noun, first = "") {
  const ariaLabel = `${count} ${noun} ${first}`.trim();
  if (chip.ariaLabel === ariaLabel) return;
  Object.assign(chip, { ariaLabel, hidden: !count });
  fill(chip, icon(sign), count, h("span.noun", noun), first ? h("span.first", first) : null);
}

function show() {
  const { state, failure } = contact;
  const needsLogin = failure?.status === 401;
  const isFirstVisit = needsLogin && !state && !hasToken();
  const isRed = isLost() && !isFirstVisit;
  const alarms = state?.alarms.length ?? 0;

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
  say(
    cause,
    sentence(why) + (state ? ` This is how things stood at ${dateAndTime(state.time)}.` : ""),
  );
  showCount(bell, "bell", alarms, "ringing");
  const { length, 0: first } = state?.problems ?? [];
  showCount(problems, "warning", length, length === 1 ? "problem" : "problems", first);
  say(clock, state ? clockTime(state.time) : "");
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
const logo = h("img", { src: "shared/icon.svg", alt: "" });
const bar = h("header.bar", logo, h("nav", tabs), h("div.counts", bell, problems), clock, leave);
document.body.append(bar, lost, main, silent, toasts);
addEventListener("hashchange", showScreen);
document.addEventListener("visibilitychange", keepScreenOn);
keepScreenOn();
onSoundChange(show);
keepInContact(show);
