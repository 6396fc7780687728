// The dialog for one alarm. It shows only the keys that go with what has been chosen so far.

import { ask } from "/shared/dialog.js";
import { field, fill, h, select } from "/shared/dom.js";
import { call } from "../api.js";
import { wishesFor } from "./wishes.js";

/**
 * One control, and the keys of the alarm that it sets.
 * @typedef {{element: HTMLElement, keys: string[], values: () => Alarm}} Part
 * @typedef {[values: Alarm, text: string]} Choice
 */

/** @type {Record<string, string>} */
export const DEVIATIONS = {
  any: "wrong in any way",
  skipped: "skipped",
  out_of_order: "out of order",
  repeated: "repeated",
  too_long: "too long",
  too_short: "too short",
};

/** @param {Alarm[string] | undefined} value */
export const any = (value) => [value ?? []].flat().join(" or ");
/** The daemon takes keys in any case, and with hyphens. @param {string} key */
const plain = (key) => key.toLowerCase().replaceAll("-", "_");
/** @param {Alarm} alarm @returns {Alarm} */
export const plainKeys = (alarm) =>
  Object.fromEntries(Object.entries(alarm).map(([key, value]) => [plain(key), value]));
/** @param {Alarm} alarm @param {string[]} keys @returns {Alarm} */
const only = (alarm, keys) =>
  Object.fromEntries(Object.entries(alarm).filter(([key]) => keys.includes(key)));
/** @param {string} key @param {string} value */
const phrase = (key, value) =>
  ({
    when: `“${value}” happens`,
    without: `“${value}” does not happen`,
    inside: `Inside ${value}`,
    outside: `Outside ${value}`,
    deviation: DEVIATIONS[value],
    picture: value === "figure" ? "Only a stick figure" : "The camera's picture",
  })[key] ?? value;
/** @param {string} key @param {string[]} names @returns {Choice[]} */
const offers = (key, names) => names.map((name) => [{ [key]: name }, phrase(key, name)]);

/** A value that is not among the choices, such as a list, is offered too.
 * @param {Alarm} before @param {string} title @param {string[]} keys @param {Choice[]} choices @returns {Part} */
function chooser(before, title, keys, choices) {
  const present = only(before, keys);
  const words = (/** @type {Alarm} */ values) => keys.map((key) => any(values[key])).join("|");
  let chosen = choices.findIndex(([values]) => words(values) === words(present));
  if (chosen < 0 && Object.keys(present).length) {
    const texts = Object.entries(present).map(([key, value]) =>
      value === false ? choices[0][1] : phrase(key, any(value) || "Nothing"),
    );
    chosen = choices.push([present, texts.join(", ")]) - 1;
  }
  const menu = select(
    title,
    choices.map(([, text], index) => [`${index}`, text]),
    `${chosen}`,
  );
  const element = field(title, menu);
  if (choices.length < 2) element.classList.add("moot");
  const values = () => (menu.selectedIndex === chosen ? present : choices[menu.selectedIndex][0]);
  return { element, keys, values };
}

/** @param {Alarm} before @param {string} title @param {string} key @param {string} placeholder
 * @param {string} [hint] @param {(text: string) => Alarm[string]} [read] @returns {Part} */
function entry(before, title, key, placeholder, hint, read = String) {
  const input = h("input", { placeholder, value: any(before[key]), autocomplete: "off" });
  function values() {
    if (input.value === any(before[key])) return only(before, [key]);
    return input.value.trim() ? { [key]: read(input.value.trim()) } : {};
  }
  return { element: field(title, input, hint), keys: [key], values };
}

/** Each with the test of whether it applies, given the parts before it.
 * @param {Camera} camera @param {Alarm} before @returns {[Part, (alarm: Alarm) => unknown][][]} */
function partsOf({ labels, steps, shapes, seesPeople }, before) {
  /** @param {ShapeKind} kind */
  const named = (kind) => shapes.filter((shape) => shape.kind === kind).map(({ name }) => name);
  /** @param {string} title @param {string} key @param {string} usual @param {Choice[]} others */
  const optional = (title, key, usual, others) =>
    chooser(before, title, [key], [[{}, usual], ...others]);
  const isBlind = (/** @type {Alarm} */ alarm) => any(alarm.without).toLowerCase() === "video";
  const isPlain = (/** @type {Alarm} */ alarm) => alarm.when && !alarm.deviation;
  const mayFollow = (/** @type {Alarm} */ alarm) =>
    isPlain(alarm) || (alarm.without && !/^(motion|video)$/i.test(any(alarm.without)));
  const hasSteps = (/** @type {Alarm} */ { when }) =>
    [when].flat().some((label) => Object.hasOwn(steps, `${label}`));
  const always = () => true;
  /** @param {string} text */
  const periods = (text) => (/,| or /.test(text) ? text.split(/\s*,\s*| or /) : text);
  /** @param {string} text */
  const count = (text) => (/^\d+$/.test(text) ? Number(text) : text);

  const anyone = [
    [{ when: "person" }, "Someone is there"],
    [{ without: "person" }, "Nobody is there"],
  ];
  const causes = /** @type {Choice[]} */ ([
    ...offers("when", labels),
    ...offers("without", labels),
    ...(seesPeople && !labels.includes("person") ? anyone : []),
    [{ without: "motion" }, "Nothing moves"],
    [{ without: "video" }, "The camera is down"],
  ]);
  const places = /** @type {Choice[]} */ ([
    [{}, "Anywhere"],
    ...offers("inside", named("zones")),
    ...offers("outside", named("zones")),
  ]);
  const deviations = offers("deviation", Object.keys(DEVIATIONS));
  const allSteps = offers("step", [...new Set(Object.values(steps).flat())]);
  const pictures = offers("picture", seesPeople ? ["marked", "figure"] : ["marked"]);
  if (before.picture === true) pictures[0][0] = { picture: true };
  const paused = /** @type {Choice[]} */ ([[{ even_if_paused: true }, "Counts as down"]]);
  const times = entry(before, "Only after this many times", "times", "1", undefined, count);
  return [
    [
      [chooser(before, "Ring when", ["when", "without"], causes), always],
      [
        optional("Only if a step is", "deviation", "Ring for every one", deviations),
        (alarm) => alarm.when && (hasSteps(alarm) || before.deviation),
      ],
      [optional("Which step", "step", "Any", allSteps), (alarm) => alarm.deviation],
      [entry(before, "For", "for", "At once", "Such as 30s, 5m or 12h"), (a) => !a.deviation],
      [optional("Only after", "after", "Anything", offers("after", labels)), mayFollow],
      [chooser(before, "Where", ["inside", "outside"], places), (alarm) => !isBlind(alarm)],
      [optional("Region", "region", "Each one", offers("region", named("regions"))), always],
      [entry(before, "Hours", "hours", "Always", "Such as 22:00-07:00", periods), always],
    ],
    [
      [times, (alarm) => alarm.when],
      [entry(before, "In a period of", "period", "", "Such as 1h"), (alarm) => alarm.times],
      [entry(before, "At most this long after", "within", "60s"), (a) => a.after && a.when],
      [
        entry(
          before,
          any(before.after) === "fall"
            ? "Or, if no fall was seen, for"
            : "Or, without what comes first, for",
          "anyway",
          "Never",
        ),
        (a) => a.after && a.when,
      ],
      [optional("Called off by", "until", "The usual", offers("until", labels)), isPlain],
      [
        entry(before, "Clears after a break of", "clear_after", "The usual"),
        (alarm) => alarm.when || isBlind(alarm),
      ],
      [optional("Send with it", "picture", "No picture", pictures), (a) => !isBlind(a)],
      [optional("A pause", "even_if_paused", "Does not count", paused), isBlind],
    ],
  ];
}

/** What the user does not touch stays as it is in `start`.
 * @param {Camera} camera @param {Alarm} start @param {boolean} isNew @param {string[]} [firstKeys] */
function alarmForm(camera, start, isNew, firstKeys) {
  const before = plainKeys(start);
  const [usual, rare] = partsOf(camera, before);
  const parts = [...usual, ...rare];
  const first = firstKeys ? parts.filter(([{ keys }]) => firstKeys.includes(keys[0])) : usual;
  const further = parts.filter((part) => !first.includes(part));

  /** It also hides the parts that do not apply, and says which must be filled in. */
  function chosen() {
    const alarm = { ...before };
    for (const [{ element, keys, values }, applies] of parts) {
      for (const key of keys) delete alarm[key];
      element.hidden = !applies(alarm);
      if (!element.hidden) Object.assign(alarm, values());
      const input = element.querySelector("input");
      if (!input || !["for", "period"].includes(keys[0])) continue;
      input.required = !element.hidden && (keys[0] === "period" || !!alarm.without);
      input.placeholder = input.required ? "" : "At once";
    }
    if (!alarm.hours) delete alarm.time_zone;
    else if ((isNew || !before.hours) && !camera.timeZone)
      alarm.time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    return alarm;
  }

  function values() {
    const spellings = new Map(Object.keys(start).map((key) => [plain(key), key]));
    const entries = Object.entries(chosen());
    return Object.fromEntries(entries.map(([key, value]) => [spellings.get(key) ?? key, value]));
  }

  const grid = (/** @type {typeof parts} */ some) =>
    h(
      "div.pair",
      { oninput: chosen },
      some.map(([{ element }]) => element),
    );
  const open = !firstKeys && further.some(([{ keys }]) => keys[0] in before);
  chosen();
  return {
    values,
    fields: [grid(first), h("details", { open }, h("summary", "More"), grid(further))],
  };
}

const caution = () =>
  h("small", "This is not a certified safety device. An alarm is only as good as its model.");

/** @param {Camera} camera @param {() => Promise<unknown>} onSaved @param {string} name */
export function askAlarmChange(camera, onSaved, name) {
  const before = camera.alarms[name];
  const keys = name === "fallen" && before.anyway ? ["for", "anyway"] : undefined;
  const { fields, values } = alarmForm(camera, before, false, keys);
  const save = () =>
    call("camera/alarm", { camera: camera.name, name, before, after: values() }).finally(onSaved);
  return ask(`Alarm ${name}`, [fields, caution()], "Save", save);
}

/** @param {Camera} camera @param {() => Promise<unknown>} onSaved */
export function askNewAlarm(camera, onSaved) {
  const wishes = wishesFor(camera);
  const [name, details] = [h("input", { required: true, maxLength: 100 }), h("div.stack")];
  /** @type {() => Promise<unknown>} */ let save;

  /** @param {import("./wishes.js").Wish} wish */
  function choose(wish) {
    const isDefault = wish.name === "fallen"; // other rules and the board know it by its name
    const before = (isDefault && camera.alarms.fallen) || null;
    const { fields, values } = alarmForm(camera, wish.alarm, !before, wish.keys);
    name.value = wish.name;
    fill(details, !isDefault && field("Name", name), fields);
    save = () =>
      call("camera/alarm", { camera: camera.name, name: name.value, before, after: values() });
  }

  const first = wishes.find(({ obstacle }) => !obstacle) ?? wishes[0];
  const choices = wishes.map((wish) => {
    const radio = h("input", { type: "radio", name: "wish", checked: wish === first });
    Object.assign(radio, { disabled: !!wish.obstacle, onchange: () => choose(wish) });
    return h(
      "label.wish",
      radio,
      h("span", h("b", wish.title), h("small", wish.obstacle || wish.text)),
    );
  });
  choose(first);
  const body = [
    h("div.wishes", { role: "radiogroup", ariaLabel: "What for" }, choices),
    details,
    caution(),
  ];
  return ask("What should it ring for?", body, "Save", () => save().finally(onSaved));
}
