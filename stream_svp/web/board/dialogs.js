// What a person can tell the daemon. A dialog is about the room and the alarm that it was opened
// for, whatever the board does behind it.
import { ask } from "../shared/dialog.js";
import { field, fill, h, select } from "../shared/dom.js";
import { button, notice, sentence, toast } from "../shared/feedback.js";
import { plain, stateText } from "../shared/words.js";
import { logIn, request } from "./api.js";
import { refresh } from "./contact.js";

/** @import { Alarm, Room } from "./types.js" */

const NAME = "board name";

/** @param {string} command @param {object} values @param {string} done */
async function tell(command, values, done) {
  await request(command, values);
  toast(done);
  refresh();
}

/** @param {"acknowledge" | "wrong"} verb @param {Alarm} alarm */
export function askToAnswer(verb, { camera, id, title, text }) {
  const by = h("input", {
    required: true,
    maxLength: 100,
    value: localStorage.getItem(NAME) ?? "",
  });
  const note = h("input", { maxLength: 500, autocomplete: "off" });
  const [action, done, effect] = {
    acknowledge: [
      "Acknowledge",
      "acknowledged",
      "This stops the alarm, and nobody else is called.",
    ],
    wrong: ["That was wrong", "marked as wrong", "This stops the alarm, and marks it as false."],
  }[verb];
  const body = [
    notice("bad", h("b", plain(text))),
    field("Your name", by),
    field("Note, if you like", note),
    h("p.muted", effect),
  ];
  ask(title, body, action, () => {
    localStorage.setItem(NAME, by.value);
    return tell(verb, { camera, id, by: by.value, note: note.value }, `${title}: ${done}.`);
  });
  by.select(); // on a shared screen, the next person types over it
}

/** @param {Room} room @param {string[]} details */
export function askAboutRoom(room, details) {
  const { camera, title } = room;
  const summary = h(
    "div",
    h("p", h("b", stateText(room))),
    details.map((line) => h("p.muted", line)),
  );
  if (room.state === "paused") {
    const resume = () => tell("resume", { camera }, `${title} is watched again.`);
    return ask(title, summary, "Resume now", resume);
  }
  const length = select("Pause for", [
    ["15m", "15 minutes"],
    ["30m", "30 minutes"],
    ["1h", "1 hour"],
    ["4h", "4 hours"],
    ["12h", "12 hours"],
    ["1d", "1 day"],
  ]);
  const hint = "Nothing is watched meanwhile. The pause ends by itself.";
  const body = [summary, field("Pause for", length, hint), room.is_turned && turned(room)];
  return ask(title, body, "Pause", () =>
    tell("pause", { camera, for: length.value }, `${title} is paused.`),
  );
}

/** @param {Room} room */
function turned({ camera, title }) {
  const accept = button("Accept the new view", async () => {
    await tell("accept_view", { camera }, `${title}: the new view is accepted.`);
    offer.remove();
  });
  const advice = "Turn the camera back. If it was turned on purpose, check its zones first.";
  const offer = notice("warn", h("div.stack", h("p", advice), accept));
  return offer;
}

/** @param {string[]} problems */
export const listProblems = (problems) =>
  ask(
    "Problems",
    problems.map((problem) => notice("warn", problem)),
    "Close",
  );

/** Not a dialog, since it appears by itself and must not take the focus. */
export function loginForm() {
  const user = h("input", { autocomplete: "username", autocapitalize: "off" });
  const password = h("input", { type: "password", autocomplete: "current-password" });
  const problem = h("div", { role: "alert" });
  password.required = true;
  const form = h(
    "form.card.stack.login",
    h("h2", "Log in"),
    field("User, if one was set", user),
    field("Password", password),
    problem,
    h("button.primary", "Log in"),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    fill(problem);
    try {
      await logIn(user.value, password.value);
      form.reset();
      await refresh();
    } catch (error) {
      fill(problem, notice("bad", sentence(error)));
    }
  };
  return form;
}
