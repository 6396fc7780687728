// A button for each label and, under them, what can be done to the selected one.

import { fill, h, select, swatch } from "/shared/dom.js";
import { attempt, button, iconButton, repeating } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { clock } from "../../../evaluation/report/timeline_drawing.js";
import { UNSURE } from "./edits.js";
import { GREY } from "./lanes.js";

/** @param {string[]} values @returns {[string, string][]} */
const choices = (values) =>
  values.map((value) => [value, value === UNSURE ? "unsure" : value || "No region"]);

/** @param {import("./editor.js").Editor} editor */
export function labelBar(editor) {
  const { commands, session } = editor;
  const [chips, details] = [h("div.row.chips"), h("div.row.details")];

  /** @param {string} label @param {string} colour @param {number} key @param {number} [count] */
  function chip(label, colour, key, count) {
    const name = label === UNSURE ? "Unsure" : label;
    const isBegun = session.begun.has(label);
    const content = [swatch(colour), h("span", isBegun ? `End ${name}` : name)];
    const extras = [count ? h("small", count) : null, key < 10 && h("kbd", key)];
    const element = button([content, extras], () => commands.mark(label), "chip");
    element.ariaPressed = `${isBegun}`;
    return repeating(element);
  }

  /** @param {Mark} mark */
  function selection([start, end, label, step, region, point]) {
    const regions = [...new Set([region, ...(session.clip?.regions ?? [])])];
    const labels = [...new Set([...editor.names.map((name) => name.label), UNSURE, label])];
    const steps = editor.names.find((name) => name.label === label)?.steps ?? [];
    const stepChip = (/** @type {string} */ name, /** @type {number} */ index) =>
      button(
        [name, index < 9 && h("kbd", `⇧${index + 1}`)],
        () => commands.beginStep(index),
        "chip",
      );
    return [
      step
        ? h("b", `${label}: ${step}`)
        : select("Label", choices(labels), label, (to) => attempt(() => commands.relabel(to))),
      regions.length > 1 &&
        !step &&
        select("Its region", choices(regions), region, (to) => attempt(() => commands.place(to))),
      h("small.times", `${clock(start, 2)} to ${clock(end, 2)}`),
      button(["Start here", h("kbd", "I")], () => commands.moveEdge("start"), "quiet"),
      button(["End here", h("kbd", "O")], () => commands.moveEdge("end"), "quiet"),
      session.clip?.hasPictures &&
        !step &&
        label !== UNSURE &&
        button(
          [point.length > 0 && icon("tick"), "Who", h("kbd", "W")],
          () => commands.choosePerson(),
          "quiet",
        ),
      iconButton("bin", "Remove (Delete)", () => commands.remove()),
      steps.map(stepChip),
      label !== UNSURE && button([icon("plus"), "Step"], () => commands.addStep(label), "quiet"),
    ];
  }

  const aiming = () => [
    h("small", "Click the person, or move the ring with the arrows and press Enter."),
    button("Whoever moves most", () => editor.overlay.finish([]), "quiet"),
    button("Cancel", () => editor.overlay.finish(), "quiet"),
  ];

  function hint() {
    if (session.begun.size) return "Go to where it ends, and press the same key again.";
    if (!editor.names.length) return "Begin by naming an action that you want noticed.";
    return session.clip?.unwatched?.length
      ? "Striped time has not been watched, so training leaves it out."
      : "This clip is done: training takes all its unlabelled time as “nothing happens”.";
  }

  return {
    element: h("div.label-bar", chips, details),
    render() {
      const regions = session.clip?.regions ?? [];
      const setRegion = (/** @type {string} */ region) => {
        commands.region = region;
        editor.overlay.render();
      };
      fill(
        chips,
        editor.names.map(({ label, colour, count, number }) => chip(label, colour, number, count)),
        editor.names.length > 0 && chip(UNSURE, GREY, 0),
        button(
          [icon("plus"), "New label"],
          () => commands.addLabel(),
          editor.names.length ? "quiet" : "primary",
        ),
        editor.names.length > 0 &&
          iconButton("pencil", "Rename a label or a step", () => commands.rename()),
        editor.names.some(({ count }) => !count) &&
          iconButton("bin", "Remove unused labels", () => commands.forgetUnusedNames()),
        regions.length > 1 &&
          h(
            "label.row",
            "In",
            select("Region", choices(regions), commands.region, setRegion),
            h("kbd", "R"),
          ),
      );
      const { selected, begun } = session;
      if (editor.overlay.isAiming()) fill(details, aiming());
      else fill(details, selected && !begun.size ? selection(selected) : h("small", hint()));
    },
  };
}
