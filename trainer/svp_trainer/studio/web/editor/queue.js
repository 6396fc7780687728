// A list of questions beside the editor. Each is played, and is answered with a key.
// The question changes only when the user answers it or goes to another.

import { baseName, fill, h, swatch } from "/shared/dom.js";
import { attempt, button, iconButton, repeating, sentence, toast } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { clock } from "../../../evaluation/report/timeline_drawing.js";
import { bindKeys } from "../ui/keys.js";
import { longList } from "../ui/list.js";
import { Editor } from "./editor.js";
import { colourer } from "./lanes.js";

const GLIMPSE = 0.4; // seconds of it that must have shown, before it can be answered

/**
 * @typedef {object} Wording
 * @property {string} title
 * @property {string} detail
 * @property {string} question
 * @property {string} yes
 * @property {string} no
 * @property {string} [insteadOfNo] What the user must do, if "no" alone would say too little.
 *
 * @typedef {object} Queue
 * @property {Child} header
 * @property {boolean} [hasFilters] If so, the header stays when there are no items.
 * @property {() => Promise<Question[]>} items Asked for again after every edit.
 * @property {(item: Question) => Wording} wording
 * @property {(item: Question) => Promise<Lane[]> | Lane[]} [lanes]
 * @property {() => Child} finished What shows when there are no items.
 */

/** A clip's name changes when the daemon's clip is adopted, but its base name seldom does.
 * @param {Question} item */
const keyOf = ({ clip, id, kind }) => `${baseName(clip)} ${id} ${kind}`;

/** @param {Queue} queue @param {LabelName[]} names @param {AbortSignal} signal */
export async function queueScreen(queue, names, signal) {
  /** @type {Question[]} */ let items = [];
  /** @type {Question | undefined} */ let current;
  /** @type {"opening" | "playing" | "seen" | "answering"} */ let stage = "opening";
  let loads = 0;
  /** @type {Editor} */
  const editor = new Editor(names, signal, {
    saved: () => stage === "answering" || refresh(),
    retraced: goBack,
    moved: noteSeen,
  });
  editor.session.savesPlaying = false; // it plays by itself, even when nobody is looking
  const list = longList("Moments", describe, choose);
  const [bar, ending] = [h("header.question"), h("div.page")];
  const bench = h("div.bench", bar, editor.element);
  const aside = h("aside", queue.header, list.element);
  /** Two clips in different folders may have one name. @param {Question | undefined} wanted */
  function indexOf(wanted) {
    const alike = wanted ? items.filter((item) => keyOf(item) === keyOf(wanted)) : [];
    return items.indexOf(alike.find(({ clip }) => clip === wanted?.clip) ?? alike[0]);
  }

  /** @param {Question} item */
  function describe(item) {
    const wording = queue.wording(item);
    const mark = item.answer ? icon("tick") : swatch(colourer(editor.names)(item.label));
    const detail = item.answer ? `Answered: ${wording[item.answer]}` : wording.detail;
    return [mark, h("span.grow", h("b", wording.title), h("small", detail))];
  }

  function render() {
    list.show(items, indexOf(current));
    bench.hidden = !current;
    aside.hidden = !current && !queue.hasFilters;
    ending.hidden = !!current;
    if (!current) return fill(ending, queue.finished());
    const [item, wording] = [current, queue.wording(current)];
    const place = `${indexOf(item) + 1} of ${items.length} · ${baseName(item.clip)} at ${clock(item.start)}`;
    /** @param {Answer} which @param {"tick" | "cross"} sign @param {string} key */
    const choice = (which, sign, key) =>
      Object.assign(
        button([icon(sign), wording[which], h("kbd", key)], () => answer(item, which), which),
        { disabled: stage !== "seen", ariaPressed: item.answer && `${item.answer === which}` },
      );
    fill(
      bar,
      h(
        "div.grow",
        h("h2", wording.question),
        h("small", place, item.region && ` · ${item.region}`),
      ),
      h(
        "div.row",
        choice("yes", "tick", "Y"),
        choice("no", "cross", "N"),
        repeating(iconButton("previous", "Previous (K)", () => move(-1))),
        repeating(iconButton("next", "Next (J)", () => move(1))),
      ),
    );
  }

  /** @param {Question | undefined} item */
  async function choose(item) {
    [current, stage] = [item, "opening"];
    render();
    if (!item) return editor.player.pause();
    if (item.region) editor.commands.region = item.region;
    // At once, so that the new question never stands over the old clip.
    if (!editor.isShowing(item.clip)) editor.extraLanes = [];
    const isCurrent = () => current && keyOf(current) === keyOf(item);
    const opening = editor.open(item.clip, [item.start, item.end]).then(() => {
      if (isCurrent() && stage === "opening" && editor.isShowing(item.clip)) stage = "playing";
      noteSeen();
    });
    await attempt(async () => {
      const [lanes] = await Promise.all([queue.lanes?.(item), opening]);
      if (!isCurrent()) return;
      editor.extraLanes = lanes ?? [];
      editor.render();
    });
  }

  function noteSeen() {
    if (!current || stage !== "playing") return;
    const { start, end, answer } = current;
    const enough = Math.min(start + GLIMPSE, (start + end) / 2, editor.player.seconds - GLIMPSE);
    if (!answer && editor.player.time < enough) return;
    stage = "seen";
    render();
  }

  /** @param {number} by */
  const move = (by) => void (items[indexOf(current) + by] && choose(items[indexOf(current) + by]));

  /** Returns whether these are still the latest. */
  async function load() {
    const number = ++loads;
    const loaded = await queue.items();
    if (number === loads) items = loaded;
    return number === loads;
  }

  /** The present question stays, even if a label has just settled it. */
  async function refresh() {
    const place = Math.max(indexOf(current), 0);
    if (stage === "answering" || !(await load())) return;
    if (!current) return choose(items.find(({ answer }) => !answer) ?? items[0]);
    if (indexOf(current) < 0) items.splice(place, 0, current);
    current = items[indexOf(current)];
    render();
  }

  /** From the first that has no answer. */
  function restart() {
    current = undefined;
    return refresh();
  }

  /** @param {Question | undefined} item @param {Answer} which */
  async function answer(item, which) {
    if (!item || indexOf(item) !== indexOf(current) || stage === "answering") return;
    if (stage !== "seen") throw new Error("That was not an answer, since this has not played yet.");
    const { insteadOfNo } = queue.wording(item);
    if (which === "no" && insteadOfNo) throw new Error(insteadOfNo);
    const place = indexOf(item);
    stage = "answering";
    try {
      await editor.player.settledTime();
      const { stopped, problem } = await editor.session.answer(item, which);
      for (const alarm of stopped) toast(`The alarm “${alarm}” has been stopped.`);
      if (problem) toast(sentence(problem), "bad");
      await load();
    } finally {
      if (stage === "answering") stage = "seen";
    }
    if (current && keyOf(current) !== keyOf(item)) return render();
    const around = [...items.slice(place), ...items.slice(0, place)];
    const next = around.find((other) => !other.answer && keyOf(other) !== keyOf(item));
    if (next || indexOf(item) < 0) return choose(next);
    current = items[indexOf(item)];
    render();
    if (items.every((other) => other.answer)) toast("All of these have an answer.");
  }

  /** @param {import("./history.js").Done} done */
  async function goBack({ clip, question, change }) {
    await refresh();
    const [start, end] = change?.after ?? change?.before ?? [0, 0];
    const here = items.filter((item) => item.clip === clip);
    const item =
      here.find(({ id }) => id === question) ??
      here.find((other) => other.start < end && start < other.end);
    if (item && item !== current) await choose(item);
  }

  bindKeys(
    {
      y: () => answer(current, "yes"),
      n: () => answer(current, "no"),
      j: () => move(1),
      k: () => move(-1),
    },
    signal,
  );
  window.addEventListener("focus", () => attempt(refresh), { signal });
  await load();
  choose(items.find((item) => !item.answer) ?? items[0]);
  return { element: h("div.split", aside, bench, ending), refresh, restart };
}
