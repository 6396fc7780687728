// A card for each alarm that is on, above everything else.
import { h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { duration, plain } from "../shared/words.js";
import { askToAnswer } from "./dialogs.js";
import { arrange, isAimedAt } from "./steady.js";

/** @import { Alarm, State } from "./types.js" */

const LINGERS = 4000; // milliseconds

export const ringing = h("section.ringing", { ariaLabel: "Ringing", ariaLive: "assertive" });
/** @type {Map<string, Card>} By the alarm's id, in the order shown. */
const cards = new Map();

class Card {
  /** @param {Alarm} alarm */
  constructor(alarm) {
    /** @param {"acknowledge" | "wrong"} verb @param {string} text */
    const answer = (verb, text) =>
      h(
        `button.${verb}`,
        { ariaLabel: `${text}: ${alarm.title}`, onclick: () => askToAnswer(verb, alarm) },
        text,
      );
    this.alarm = alarm;
    this.rangAt = performance.now();
    this.age = h("span.age", { ariaLive: "off" });
    this.buttons = [answer("acknowledge", "Acknowledge"), answer("wrong", "That was wrong")];
    this.element = h(
      "article.alarm.steady",
      h("header", icon("bell"), h("h2", alarm.title), this.age),
      h("p", plain(alarm.text)),
      h("div.row.tight", this.buttons),
    );
  }

  /** @param {boolean} isOn @param {number} now */
  update(isOn, now) {
    if (isOn) this.rangAt = performance.now();
    const { since, live } = this.alarm;
    this.age.textContent = isOn ? (live ? duration(now - since) : "") : "Over";
    this.element.classList.toggle("over", !isOn);
    for (const button of this.buttons) button.disabled = !isOn;
  }
}

/** While the pointer is among the cards, none leaves or changes places. @param {State} state */
export function showRinging({ alarms, time }) {
  const on = new Set();
  for (const alarm of alarms) {
    on.add(alarm.id);
    if (!cards.has(alarm.id)) cards.set(alarm.id, new Card(alarm));
  }
  for (const [id, card] of cards) card.update(on.has(id), time);
  if (!isAimedAt(ringing)) {
    const staying = [...cards.values()].filter((card) => performance.now() - card.rangAt < LINGERS);
    cards.clear();
    for (const card of staying.sort(byUrgency)) cards.set(card.alarm.id, card);
  }
  arrange(
    ringing,
    [...cards.values()].map((card) => card.element),
  );
}

/** Oldest first. But a dead network rings for every camera, and must not bury a person.
 * @param {Card} a @param {Card} b */
function byUrgency({ alarm: a }, { alarm: b }) {
  const kinds = Number(a.name === "camera_down") - Number(b.name === "camera_down");
  return kinds || a.since - b.since;
}
