// A camera's alarms, as sentences, and the dialog for one.
import { call } from "../api.js";
import { ask } from "../ui/dialog.js";
import { field, h, select } from "../ui/dom.js";
import { button, iconButton } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";

/** @param {Alarm[string] | undefined} value */
const any = (value) => [value ?? []].flat().join(" or ");
/** @param {Alarm[string]} value */
const duration = (value) => (/^[\d.]+$/.test(`${value}`) ? `${value} s` : `${value}`);

/** @param {Alarm} alarm */
function describe(alarm) {
  const cause = alarm.without ? `No ${any(alarm.without)}` : `“${any(alarm.when)}”`;
  const parts = [
    alarm.after ? `“${any(alarm.after)}”, then ${cause}` : cause,
    alarm.deviation && `with a step that is ${any(alarm.deviation).replaceAll("_", " ")}`,
    alarm.for && `for ${duration(alarm.for)}`,
    alarm.times && `${alarm.times} times in ${duration(alarm.period)}`,
    alarm.inside && `inside ${any(alarm.inside)}`,
    alarm.outside && `outside ${any(alarm.outside)}`,
    alarm.hours && `during ${any(alarm.hours)}`,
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
      iconButton("pencil", `Change ${name}`, () => askAlarm(camera, onSaved, name)),
      iconButton("bin", `Remove ${name}`, confirm),
    );
  });
  const add = button([icon("plus"), "Alarm"], () => askAlarm(camera, onSaved));
  const none = h("small", "None yet. An alarm stays on until its cause has ended.");
  return h(
    "section.card.stack",
    h("div.row", h("h2.grow", "Alarms"), add),
    rows.length ? h("div", rows) : none,
  );
}

/** Keys that the dialog does not show, or that the user does not touch, stay as they are.
 * @param {Camera} camera @param {() => Promise<unknown>} onSaved @param {string} [existing] */
function askAlarm(camera, onSaved, existing) {
  const before = existing === undefined ? null : camera.alarms[existing];
  const zones = camera.shapes.filter(({ kind }) => kind === "zones").map(({ name }) => name);

  /** Each choice is some keys of the alarm. @param {string} title @param {[Alarm, string][]} choices */
  function chooser(title, choices) {
    const keys = [...new Set(choices.flatMap(([values]) => Object.keys(values)))];
    const present = Object.fromEntries(
      Object.entries(before ?? {}).filter(([key]) => keys.includes(key)),
    );
    const words = (/** @type {Alarm} */ values) => keys.map((key) => any(values[key])).join("|");
    let chosen = choices.findIndex(([values]) => words(values) === words(present));
    if (before && chosen < 0) chosen = choices.push([present, "As it is now"]) - 1;
    const menu = select(
      title,
      choices.map(([, text], index) => [`${index}`, text]),
      `${chosen}`,
    );
    const values = () => (menu.selectedIndex === chosen ? present : choices[menu.selectedIndex][0]);
    return { element: field(title, menu), keys, values };
  }
  /** @param {string} key @param {string[]} names @param {(name: string) => string} text @returns {[Alarm, string][]} */
  const offers = (key, names, text) => names.map((name) => [{ [key]: name }, text(name)]);

  const cause = chooser("Ring when", [
    ...offers("when", camera.labels, (label) => `“${label}” happens`),
    ...offers("without", camera.labels, (label) => `“${label}” does not happen`),
    [{ without: "motion" }, "Nothing moves"],
    [{ without: "video" }, "The camera is down"],
  ]);
  const after = chooser("Only after", [
    [{}, "Anything"],
    ...offers("after", camera.labels, (label) => label),
  ]);
  const place = chooser("Where", [
    [{}, "Anywhere"],
    ...offers("inside", zones, (zone) => `Inside ${zone}`),
    ...offers("outside", zones, (zone) => `Outside ${zone}`),
  ]);
  const name = h("input", { required: true, maxLength: 100, placeholder: "on_the_floor" });
  const lasting = h("input", { placeholder: "At once", value: any(before?.for) });
  const hours = h("input", { placeholder: "Always", value: any(before?.hours) });

  function save() {
    const alarm = { ...before };
    for (const { keys, values } of [cause, after, place]) {
      for (const key of keys) delete alarm[key];
      Object.assign(alarm, values());
    }
    for (const [key, { value }] of Object.entries({ for: lasting, hours })) {
      if (!value.trim()) delete alarm[key];
      else if (value !== any(before?.[key])) alarm[key] = value.trim();
    }
    if (!alarm.hours) delete alarm.time_zone;
    else if (!before?.hours) alarm.time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const values = {
      camera: camera.name,
      name: existing ?? name.value.trim(),
      before,
      after: alarm,
    };
    return call("camera/alarm", values).finally(onSaved);
  }

  const body = [
    !before && field("Name", name),
    h("div.pair", cause.element, field("For", lasting, "Such as 30s, 5m or 12h")),
    h("div.pair", after.element, place.element),
    field("Hours", hours, "Such as 22:00-07:00"),
    h("small", "This is not a certified safety device. An alarm is only as good as its model."),
  ];
  return ask(before ? `Alarm ${existing}` : "New alarm", body, "Save", save);
}
