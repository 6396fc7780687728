// What people want an alarm for, and the rule with which each begins.

/**
 * @typedef {object} Wish
 * @property {string} title
 * @property {string} text
 * @property {string} name
 * @property {Alarm} alarm
 * @property {string[]} [keys] Those to ask for first. Without it, the usual ones are.
 * @property {string | false} [obstacle] Why this camera cannot have it.
 */

/** @param {Camera} camera @returns {Wish[]} */
export function wishesFor({ labels, steps, shapes, seesPeople, alarms, usualAlarms }) {
  const [zone] = shapes.filter(({ kind }) => kind === "zones");
  const [cycle] = Object.keys(steps);
  const needsPeople = "It needs the ready-made model of people.";
  return [
    {
      title: "Someone is on the floor",
      text: alarms.fallen ? "This is on already. You can change its time." : "And does not get up.",
      name: "fallen",
      alarm: alarms.fallen ?? usualAlarms.fallen ?? {},
      keys: ["for", "anyway"],
      obstacle: !alarms.fallen && !usualAlarms.fallen && needsPeople,
    },
    {
      title: "Out of bed at night",
      text: "Someone gets up, and is not back in time.",
      name: "out_of_bed",
      alarm: { after: "in_bed", without: "in_bed", for: "20m", hours: "23:00-06:00" },
      keys: ["for", "hours"],
      obstacle: !labels.includes("in_bed") && needsPeople,
    },
    {
      title: "No movement",
      text: "Nothing has moved for a long time.",
      name: "no_movement",
      alarm: { without: "motion", for: "12h" },
      keys: ["for", "hours"],
    },
    {
      title: "Someone is in a zone",
      text: "At the front door, or too long in one place.",
      name: `in_${zone?.name}`,
      alarm: { when: "person", inside: zone?.name, for: "10s" },
      keys: ["inside", "for", "hours"],
      obstacle: seesPeople ? !zone && "First draw a zone on the picture." : needsPeople,
    },
    {
      title: "A step was skipped",
      text: "In a task with fixed steps, such as washing hands.",
      name: "step_skipped",
      alarm: { when: cycle, deviation: "skipped" },
      keys: Object.keys(steps).length > 1 ? ["when", "step"] : ["step"],
      obstacle: !cycle && "It needs a model that you have trained on named steps.",
    },
    { title: "Something else", text: "Write a rule of your own.", name: "", alarm: {} },
  ];
}
