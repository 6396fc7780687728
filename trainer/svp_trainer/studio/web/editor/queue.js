// A list of moments beside the editor. Each is played, and has a question to answer with a key.

import { baseName, fill, h, swatch } from "/shared/dom.js";
import { attempt, button, iconButton } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { clock } from "../../../evaluation/report/timeline_drawing.js";
import { bindKeys } from "../ui/keys.js";
import { longList } from "../ui/list.js";
import { Editor } from "./editor.js";
import { colourer } from "./lanes.js";

/**
 * @typedef {[text: string, edit: (clip: Clip) => Edit | undefined]} Answer
 * @typedef {{title: string, detail: string, question: string, yes: Answer, no: Answer}} Question
 */

/**
 * @template {Moment} Item
 * @typedef {object} Queue
 * @property {Child} header
 * @property {boolean} [hasFilters] If so, the header stays when there are no items.
 * @property {() => Promise<Item[]> | Item[]} items Asked for again after every edit.
 * @property {(item: Item) => Question} question
 * @property {(item: Item) => Promise<Lane[]> | Lane[]} [lanes]
 * @property {() => Child} finished What shows when there are no items.
 */

/** A clip's name changes when the daemon's clip is adopted, but its base name seldom does.
 * @param {Moment} moment */
const keyOf = ({ clip, start, end, label, region, kind }) =>
  [baseName(clip), start, end, label, region, kind].join();

/**
 * @template {Moment} Item
 * @param {Queue<Item>} queue @param {LabelName[]} names @param {AbortSignal} signal
 */
export async function queueScreen(queue, names, signal) {
  /** @type {Item[]} */ let items = [];
  /** @type {Item | undefined} */ let current;
  /** @type {Set<string>} */ const answered = new Set();
  let isAnswering = false;
  const editor = new Editor(names, signal, {
    saved: () => isAnswering || reload(),
    retraced: goBack,
  });
  const list = longList("Moments", describe, choose);
  const [bar, ending] = [h("header.question"), h("div.page")];
  const bench = h("div.bench", bar, editor.element);
  const aside = h("aside", queue.header, list.element);
  const indexOf = (/** @type {Moment | undefined} */ moment) =>
    items.findIndex((item) => moment && keyOf(item) === keyOf(moment));

  /** @param {Item} item */
  function describe(item) {
    const { title, detail } = queue.question(item);
    const mark = answered.has(keyOf(item))
      ? icon("tick")
      : swatch(colourer(editor.names)(item.label));
    return [mark, h("span.grow", h("b", title), h("small", detail))];
  }

  function render() {
    list.show(items, indexOf(current));
    bench.hidden = !current;
    aside.hidden = !current && !queue.hasFilters;
    ending.hidden = !!current;
    if (!current) return fill(ending, queue.finished());
    const { question, yes, no } = queue.question(current);
    const place = `${indexOf(current) + 1} of ${items.length} · ${baseName(current.clip)} at ${clock(current.start)}`;
    fill(
      bar,
      h("div.grow", h("h2", question), h("small", place, current.region && ` · ${current.region}`)),
      h(
        "div.row",
        button([icon("tick"), yes[0], h("kbd", "Y")], () => answer("yes"), "yes"),
        button([icon("cross"), no[0], h("kbd", "N")], () => answer("no"), "no"),
        iconButton("previous", "Previous (K)", () => move(-1)),
        iconButton("next", "Next (J)", () => move(1)),
      ),
    );
  }

  /** @param {Item | undefined} item */
  async function choose(item) {
    current = item;
    render();
    if (!item) return editor.player.pause();
    if (item.region) editor.commands.region = item.region;
    // At once, so that the new question never stands over the old clip.
    if (!editor.isShowing(item.clip)) editor.extraLanes = [];
    const opening = editor.open(item.clip, [item.start, item.end]);
    await attempt(async () => {
      const [lanes] = await Promise.all([queue.lanes?.(item), opening]);
      if (current !== item) return;
      editor.extraLanes = lanes ?? [];
      editor.render();
    });
  }

  /** @param {number} by */
  const move = (by) => items[indexOf(current) + by] && choose(items[indexOf(current) + by]);

  /** If the present item has gone, the one that takes its place is played. */
  async function reload(advance = false) {
    const place = Math.max(indexOf(current), 0);
    items = await queue.items();
    const now = indexOf(current);
    if (now < 0) await choose(items[Math.min(place, items.length - 1)]);
    else if (advance && items[now + 1]) await choose(items[now + 1]);
    else render();
  }

  /** @param {"yes" | "no"} which */
  async function answer(which) {
    const item = current;
    if (!item || isAnswering || !editor.isShowing(item.clip)) return;
    isAnswering = true;
    try {
      await editor.session.edit(queue.question(item)[which][1]);
      answered.add(keyOf(item));
      await reload(true);
    } finally {
      isAnswering = false;
    }
  }

  /** @param {Moment} changed */
  async function goBack(changed) {
    items = await queue.items();
    const here = items.filter(({ clip }) => clip === changed.clip);
    const isAt = (/** @type {Item} */ item) => item.start < changed.end && changed.start < item.end;
    const item = here.find(isAt) ?? here[0];
    if (item) answered.delete(keyOf(item));
    await (item ? choose(item) : reload());
  }

  bindKeys(
    { y: () => answer("yes"), n: () => answer("no"), j: () => move(1), k: () => move(-1) },
    signal,
  );
  items = await queue.items();
  choose(items[0]);
  return { element: h("div.split", aside, bench, ending), reload };
}
