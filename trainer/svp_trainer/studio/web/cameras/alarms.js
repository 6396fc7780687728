// A camera's alarms, as sentences.

import { ask } from "/shared/dialog.js";
import { h } from "/shared/dom.js";
import { button, iconButton } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { any, askAlarmChange, askNewAlarm, DEVIATIONS, plainKeys } from "./alarm_dialog.js";

/** @type {Record<string, string>} */
const COMMON = {
  "“fall”, then “on_floor”": "Someone is on the floor",
  "“in_bed”, then No in_bed": "Out of bed",
  "“person”": "Someone is there",
  "No person": "Nobody is there",
  "No motion": "Nothing moves",
  "No video": "The camera cannot see",
};

/** @param {Alarm[string]} value */
function duration(value) {
  if (!/^[\d.]+$/.test(`${value}`)) return `${value}`;
  const seconds = Number(value);
  return seconds > 60 && seconds % 60 === 0 ? `${seconds / 60}m` : `${seconds}s`;
}

/** @param {Alarm} written */
function describe(written) {
  const alarm = plainKeys(written);
  const kinds = [alarm.deviation ?? []].flat().map((kind) => DEVIATIONS[`${kind}`] ?? kind);
  const cause = alarm.without ? `No ${any(alarm.without)}` : `“${any(alarm.when)}”`;
  const whole = alarm.after ? `“${any(alarm.after)}”, then ${cause}` : cause;
  const parts = [
    Object.hasOwn(COMMON, whole) ? COMMON[whole] : whole,
    alarm.deviation && `with ${any(alarm.step) || "a step"} ${kinds.join(" or ")}`,
    alarm.for && `for ${duration(alarm.for)}`,
    alarm.anyway && `(${duration(alarm.anyway)} if no ${any(alarm.after)} was seen)`,
    alarm.times && `${alarm.times} times in ${duration(alarm.period)}`,
    alarm.inside && `inside ${any(alarm.inside)}`,
    alarm.outside && `outside ${any(alarm.outside)}`,
    alarm.region && `in ${any(alarm.region)}`,
    alarm.hours && `during ${any(alarm.hours)}`,
    alarm.picture && (alarm.picture === "figure" ? "(sends a figure)" : "(sends a picture)"),
  ];
  return parts.filter(Boolean).join(" ");
}

/** @param {Camera} camera @param {() => Promise<unknown>} onSaved */
export function alarmsCard(camera, onSaved) {
  const rows = Object.entries(camera.alarms).map(([name, before]) => {
    const remove = () =>
      call("camera/alarm", { camera: camera.name, name, before, after: null }).finally(onSaved);
    const confirm = () =>
      ask(`Remove the alarm ${name}?`, h("p", describe(before)), "Remove", remove);
    return h(
      "div.entry",
      icon("bell"),
      h("div.grow", h("b", name), h("small", describe(before))),
      iconButton("pencil", `Change ${name}`, () => askAlarmChange(camera, onSaved, name)),
      iconButton("bin", `Remove ${name}`, confirm),
    );
  });
  const add = button([icon("plus"), "Alarm"], () => askNewAlarm(camera, onSaved));
  const none = h("small", "None yet. An alarm stays on until its cause has ended.");
  return h(
    "section.card.stack",
    h("div.row", h("h2.grow", "Alarms"), add),
    rows.length ? h("div", rows) : none,
  );
}
