// All that the user can do to the open clip, and the key for each.

import { toast } from "/shared/feedback.js";
import { call } from "../api.js";
import { askName } from "../ui/forms.js";
import * as edits from "./edits.js";
import { showHelp } from "./help.js";
import { remember } from "./history.js";
import { askRenaming } from "./mending.js";

export const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];

export class Commands {
  region = "";
  #lastLabel = "";

  /** @param {import("./editor.js").Editor} editor */
  constructor(editor) {
    this.editor = editor;
    this.session = editor.session;
    this.player = editor.player;
  }

  /** @returns {Record<string, () => unknown>} */
  keys() {
    const { editor, player } = this;
    const digits = [1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((digit) => [
      [`${digit}`, () => this.markNumber(digit)],
      [`Shift+${digit}`, () => this.beginStep(digit - 1)],
    ]);
    return {
      ...Object.fromEntries(digits),
      0: () => this.mark(edits.UNSURE),
      " ": () => this.togglePlay(),
      ArrowLeft: () => player.step(-1),
      ArrowRight: () => player.step(1),
      "Shift+ArrowLeft": () => player.skip(-1),
      "Shift+ArrowRight": () => player.skip(1),
      PageUp: () => player.seek(player.time - 60),
      PageDown: () => player.seek(player.time + 60),
      Home: () => player.seek(0),
      End: () => player.seek(player.seconds),
      ArrowUp: () => this.selectNext(-1),
      ArrowDown: () => this.selectNext(1),
      i: () => this.moveEdge("start"),
      o: () => this.moveEdge("end"),
      w: () => this.choosePerson(),
      r: () => this.nextRegion(),
      Delete: () => this.remove(),
      Backspace: () => this.remove(),
      "Mod+z": () => this.retrace("undo"),
      "Mod+Shift+z": () => this.retrace("redo"),
      "Mod+y": () => this.retrace("redo"),
      "+": () => editor.timeline.zoom(2),
      "=": () => editor.timeline.zoom(2),
      "-": () => editor.timeline.zoom(0.5),
      ",": () => this.setSpeed(player.speed / 2),
      ".": () => this.setSpeed(player.speed * 2),
      s: () => this.toggleSkipping(),
      Escape: () => {
        this.session.begun.clear();
        this.select(undefined);
      },
      "?": showHelp,
    };
  }

  togglePlay() {
    if (this.player.isPlaying) this.player.pause();
    else if (this.session.clip?.seconds) this.player.play();
  }

  /** @param {number} speed */
  setSpeed(speed) {
    if (SPEEDS.includes(speed)) this.player.speed = speed;
    this.editor.render();
  }

  toggleSkipping() {
    this.editor.skipsStillness = !this.editor.skipsStillness;
    this.editor.render();
  }

  /** @param {Mark | undefined} mark */
  select(mark) {
    this.session.selected = mark;
    this.editor.render();
  }

  /** @param {1 | -1} direction */
  selectNext(direction) {
    const { clip, selected } = this.session;
    const marks = clip?.marks ?? [];
    const at = marks.findIndex((mark) => edits.isSame(mark, selected));
    const later = marks.findIndex(([start]) => start >= this.player.time - 0.001);
    const fromPlayhead = (later < 0 ? marks.length : later) - (direction < 0 ? 1 : 0);
    const mark = marks[at < 0 ? fromPlayhead : at + direction];
    if (!mark) return;
    this.select(mark);
    this.player.seek(mark[0]);
  }

  /** @param {number} number */
  markNumber(number) {
    const name = this.editor.names.find((other) => other.number === number);
    return name && this.mark(name.label);
  }

  /** Start this label at the playhead, or end it there. @param {string} label */
  async mark(label) {
    const [time, { begun }] = [await this.player.settledTime(), this.session];
    const start = begun.get(label);
    this.#lastLabel = label;
    if (start === undefined) begun.set(label, time);
    else begun.delete(label);
    this.editor.render();
    if (start === undefined || Math.abs(time - start) < 0.02) return;
    await this.draw(Math.min(start, time), Math.max(start, time));
  }

  /** With the label that was used last. @param {number} start @param {number} end */
  async draw(start, end, place = this.region) {
    if (!this.#lastLabel && !this.editor.names.length) await this.addLabel();
    const known = [...this.editor.names.map((name) => name.label), edits.UNSURE];
    const label = known.includes(this.#lastLabel) ? this.#lastLabel : this.editor.names[0]?.label;
    if (!label) return;
    await this.session.edit(({ regions }) => {
      const region = regions.includes(place) ? place : (regions[0] ?? "");
      return edits.adding([start, end, label, "", region, []]);
    });
  }

  /** @param {Mark} mark @param {number} start @param {number} end */
  move(mark, start, end) {
    return this.session.edit((clip) => edits.moving(clip, mark, start, end));
  }

  /** Label a proposal, with better times.
   * @param {Question} proposal @param {number} start @param {number} end */
  accept({ label, region, point }, start, end) {
    return this.session.edit(() => edits.adding([start, end, label, "", region, point]));
  }

  /** @param {"start" | "end"} edge */
  moveEdge(edge) {
    return this.#editSelected((clip, mark, time) =>
      edits.moving(clip, mark, edge === "start" ? time : mark[0], edge === "end" ? time : mark[1]),
    );
  }

  remove() {
    return this.#editSelected(edits.removing);
  }

  /** @param {string} label */
  relabel(label) {
    return this.#editSelected((clip, mark) => edits.relabelling(clip, mark, label));
  }

  /** @param {string} region */
  place(region) {
    return this.#editSelected((clip, mark) => edits.placing(clip, mark, region));
  }

  nextRegion() {
    const regions = this.session.clip?.regions ?? [];
    this.region = regions[(Math.max(regions.indexOf(this.region), 0) + 1) % regions.length] ?? "";
    this.editor.render();
  }

  /** Show a moment of the selected action, and wait for a click on its person. */
  async choosePerson() {
    this.player.pause();
    const time = await this.player.settledTime();
    await this.session.edit(() => undefined); // the label that was just ended must be saved first
    const { clip, selected: mark } = this.session;
    if (!clip?.hasPictures) return;
    if (!mark || mark[3] || mark[2] === edits.UNSURE)
      throw new Error("Select an action first. Then say who it is about.");
    if (time < mark[0] - 0.05 || time > mark[1]) this.player.seek((mark[0] + mark[1]) / 2);
    this.editor.overlay.aimAt(mark);
  }

  /** @param {number[]} place */
  point(place) {
    return this.#editSelected((_, mark) => edits.pointing(mark, place));
  }

  /** @param {number} index Among the steps of the action at the playhead. */
  async beginStep(index) {
    const time = await this.player.settledTime();
    await this.session.edit((clip) => {
      const action = edits.actionAt(clip, time, this.session.selected);
      if (!action) throw new Error("Steps go inside an action. Move the playhead into one.");
      const step = this.editor.names.find(({ label }) => label === action[2])?.steps[index];
      return step ? edits.beginningStep(clip, action, step, time) : undefined;
    });
  }

  async finish() {
    await this.player.settledTime();
    await this.session.finish();
    const waiting = this.session.clip?.proposals.length;
    if (waiting) toast("Its proposals still wait for your answer, so their time is left out.");
  }

  /** @param {"undo" | "redo"} direction */
  async retrace(direction) {
    await this.player.settledTime();
    const done = await this.session.retrace(direction);
    if (!done) return;
    if (!done.clip || !this.editor.isShowing(done.clip))
      toast(`${direction === "undo" ? "Undid" : "Redid"} ${done.what}.`);
    await Promise.all([this.editor.loadNames(), this.editor.listeners.retraced?.(done)]);
  }

  async rename() {
    await this.session.whenSettled();
    if (!(await askRenaming(this.editor.names, this.session.selected))) return;
    await Promise.all([this.session.refresh(), this.editor.loadNames()]);
    await this.editor.listeners.saved?.();
  }

  async forgetUnusedNames() {
    await this.session.whenSettled();
    remember({ edit: await call("names/tidy"), what: "the removal of unused labels" });
    await this.editor.loadNames();
  }

  addLabel() {
    return askName(
      "New label",
      "One action that you want noticed, such as fall.",
      async (label) => {
        await call("names/add", { label });
        await this.editor.loadNames();
      },
    );
  }

  /** @param {string} label */
  addStep(label) {
    return askName(
      `New step of “${label}”`,
      "One part of the action, such as rinse.",
      async (step) => {
        await call("names/add", { label, step });
        await this.editor.loadNames();
      },
    );
  }

  /** @param {(clip: Clip, mark: Mark, time: number) => Edit} make */
  async #editSelected(make) {
    const time = await this.player.settledTime();
    return this.session.edit(
      (clip) => this.session.selected && make(clip, this.session.selected, time),
    );
  }
}
