// Dialogs that change more than one label: names, whole clips, and how labels.csv is read.

import { ask } from "/shared/dialog.js";
import { baseName, counted, field, h, select } from "/shared/dom.js";
import { call } from "../api.js";
import { forgetEdits, remember } from "./history.js";

/** @param {LabelName[]} names @param {Mark | undefined} selected */
export function askRenaming(names, selected) {
  const all = names.flatMap(({ label, steps }) => ["", ...steps].map((step) => ({ label, step })));
  const which = select(
    "Label or step",
    all.map(({ label, step }, index) => [`${index}`, step ? `${label}: ${step}` : label]),
    `${all.findIndex(({ label, step }) => label === selected?.[2] && step === selected[3])}`,
  );
  const to = h("input", { required: true, maxLength: 100, autocomplete: "off" });
  const hint =
    "It changes in every clip. A name that is in use joins the two. Models keep the old name until you train again, and alarms until you change them.";
  const body = [field("Label or step", which), field("New name", to, hint)];
  return ask("Rename", body, "Rename", async () => {
    const { label, step } = all[Number(which.value)];
    const edit = await call("names/rename", { label, step, to: to.value });
    remember({ edit, what: `the renaming of “${step || label}”` });
  });
}

/** @param {ClipSummary} clip */
export function askRemoval({ name, actions }) {
  const labels = actions ? `Its ${counted(actions, "label")} will go too. ` : "";
  const text = `${labels}The file is moved to .studio/removed, so that you can undo this. Empty that folder to delete it for good.`;
  return ask(`Remove ${baseName(name)}?`, h("p", text), "Remove", async () => {
    const edit = await call("clip/remove", { clip: name });
    remember({ edit, what: `the removal of ${baseName(name)}`, clip: name });
  });
}

/** @param {MissingVideo[]} missing @param {ClipSummary[]} clips */
export function askAboutMissing(missing, clips) {
  const video = select(
    "Rows of",
    missing.map(({ video, rows }) => [video, `${video} (${counted(rows, "row")})`]),
  );
  const free = clips.filter(({ state }) => state === "new");
  const clip = select("Belong to", [
    ...free.map(({ name }) => /** @type {[string, string]} */ ([name, name])),
    ["", "No clip: remove the rows"],
  ]);
  clip.selectedIndex = -1;
  const text =
    "labels.csv names videos that are not in the folder, or that could be either of two files. Training leaves their rows out. Put such a video back, or say what became of it.";
  const body = [h("p", text), field("Rows of", video), field("Belong to", clip)];
  return ask("Missing videos", body, "Save", async () => {
    if (clip.selectedIndex < 0) throw new Error("Choose what they belong to.");
    const edit = await call("missing/reassign", { video: video.value, clip: clip.value || null });
    remember({ edit, what: `the change to the rows of ${baseName(video.value)}` });
  });
}

/** @param {Columns} columns */
export function askAboutColumns({ guessed, mayCountFrames }) {
  const meanings = { step: "The steps of an action", confidence: "A model's confidence" };
  const choices = Object.entries(guessed).map(([column, heading]) => {
    const meaning = meanings[/** @type {keyof meanings} */ (column)];
    const choice = select(heading, [
      ["", meaning],
      [column, "My own notes"],
    ]);
    return { choice, field: field(`The column “${heading}” holds`, choice) };
  });
  const rate = h("input", { type: "number", step: "any", min: "0" });
  const body = [
    choices.map((column) => column.field),
    mayCountFrames &&
      field("Frames a second", rate, "If the times are frame numbers. If not, leave it empty."),
    h("p.muted", "Your answers are added to the headings, so the commands read the file alike."),
  ];
  return ask("How to read labels.csv", body, "Save", async () => {
    const notes = choices.map(({ choice }) => choice.value).filter(Boolean);
    await call("columns/restate", { notes, rate: rate.value ? rate.valueAsNumber : null });
    if (notes.length || rate.value) forgetEdits();
  });
}
