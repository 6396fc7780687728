// The clips, and the editor for the one that is chosen.

import { baseName, counted, fill, h, select } from "/shared/dom.js";
import { attempt, button, empty, iconButton, notice, sentence, toast } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { onActivity } from "../activity.js";
import { call, upload } from "../api.js";
import { Editor } from "../editor/editor.js";
import { canRetrace, retrace } from "../editor/history.js";
import { askAboutColumns, askAboutMissing, askRemoval } from "../editor/mending.js";
import { go, link, rebuild, route } from "../routing.js";
import { bindKeys } from "../ui/keys.js";
import { longList } from "../ui/list.js";

const STATES = { new: "Not started", begun: "Partly watched", done: "Done" };

/** @type {ScreenBuilder} */
export async function labelScreen(query, signal) {
  const columns = await call("columns");
  const reread = async () => (await askAboutColumns(columns)) && rebuild();
  const canReread = columns.mayCountFrames || Object.keys(columns.guessed).length > 0;
  /** @type {ClipSummary[]} */
  let clips;
  try {
    clips = await call("clips");
  } catch (error) {
    if (!canReread) throw error;
    const say = button("Say how to read it", reread, "primary");
    const text = sentence(error).replace(/; give --.*/, ".");
    return h("div.page", empty("warning", "labels.csv cannot be read", text, say));
  }
  let [names, proposals, missing] = await Promise.all([
    call("names"),
    call("proposals"),
    call("missing"),
  ]);
  const doubts = h("div.stack.doubts");
  /** @param {Clip} [clip] The one that is open. */
  function showDoubts(clip) {
    /** @param {string} text @param {string} verb @param {() => unknown} mend */
    const doubt = (text, verb, mend) =>
      notice("warn", h("div.row", h("span", text), button(verb, mend)));
    const mend = async () => (await askAboutMissing(missing, clips)) && rebuild();
    const isOverrun = clip?.marks?.some(([start]) => start > clip.seconds);
    const { step } = columns.guessed;
    fill(
      doubts,
      missing.length > 0 &&
        doubt(
          `${counted(missing.length, "video")} in labels.csv cannot be found, such as ${missing[0].video}.`,
          "Mend",
          mend,
        ),
      columns.mayCountFrames &&
        isOverrun &&
        doubt("Labels lie past the clip's end. Are their times frame numbers?", "Say so", reread),
      step &&
        doubt(`The column “${step}” is read as the steps of actions.`, "Keep or change", reread),
    );
  }
  showDoubts();
  const uploads = uploader(signal);
  if (!clips.length) {
    const look = async () => (await call("clips")).length && rebuild();
    window.addEventListener("focus", () => attempt(look), { signal });
    const text =
      "Drop videos or pose files on this page (up to 4 GiB each), copy them into the studio's folder, or record from a camera.";
    const record = h("a.button", { href: link("cameras") }, "Record from a camera");
    const add = button([icon("upload"), "Add files"], uploads.pick, "primary");
    const undo = canRetrace("undo") && button("Undo", () => retrace("undo").then(rebuild));
    const state = empty("label", "No clips yet", text, add, record, undo);
    return h("div.page", doubts, state, uploads.progress);
  }

  let current = "";
  /** @type {Editor} */
  const editor = new Editor(names, signal, {
    saved: () => noteState(),
    retraced: async ({ clip }) => {
      await relist();
      if (clip && clips.some(({ name }) => name === clip)) editor.isShowing(clip) || choose(clip);
      else if (placeOf(clips) < 0) rebuild();
    },
  });
  const list = longList("Clips", describe, ({ name }) => choose(name));
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search the clips",
    oninput: render,
  });
  const state = select(
    "Show",
    [
      ["", "All"],
      ["todo", "To do"],
      ["done", "Done"],
    ],
    "",
    render,
  );
  const [title, summary] = [h("div.grow"), h("small")];
  const shown = () =>
    clips.filter(
      (clip) =>
        clip.name.toLowerCase().includes(search.value.toLowerCase()) &&
        (!state.value || (state.value === "done") === (clip.state === "done")),
    );
  const placeOf = (/** @type {ClipSummary[]} */ among) =>
    among.findIndex(({ name }) => name === current);

  function render() {
    const visible = shown();
    list.show(visible, placeOf(visible));
    const done = clips.filter((clip) => clip.state === "done").length;
    showDoubts(editor.session.clip);
    summary.textContent = `${done.toLocaleString("en")} of ${counted(clips.length, "clip")} done`;
    fill(
      title,
      h("h2", baseName(current)),
      h("small", STATES[clips[placeOf(clips)]?.state ?? "new"]),
    );
  }

  function noteState() {
    const { clip } = editor.session;
    const entry = clips.find(({ name }) => name === clip?.name);
    if (!clip?.isListed || !entry) return;
    entry.state = clip.unwatched.length ? "begun" : "done";
    entry.actions = clip.marks.filter((mark) => !mark[3] && mark[2] !== "ambiguous").length;
    render();
  }

  /** @param {string} clip */
  function choose(clip) {
    current = clip;
    // A link may just have been followed, and its event not yet have come.
    if (route().screen === "label") history.replaceState(null, "", link("label", { clip }));
    render();
    return editor.open(clip).then(render);
  }

  /** @param {number} by */
  function move(by) {
    const visible = shown();
    const next = visible[placeOf(visible) + by];
    if (next) choose(next.name);
  }

  async function finish() {
    if (!editor.isShowing(current)) return;
    await editor.commands.finish();
    const place = placeOf(clips);
    const next = [...clips.slice(place + 1), ...clips.slice(0, place)].find(
      (c) => c.state !== "done",
    );
    if (next) await choose(next.name);
    else toast("That was the last clip. Next, train a model.");
  }

  async function remove() {
    editor.player.pause();
    await editor.session.saveWatched();
    const place = placeOf(clips);
    if (!(await askRemoval(clips[place]))) return;
    editor.session.clip = undefined;
    go("label", { clip: (clips[place + 1] ?? clips[place - 1])?.name ?? "" });
  }

  async function relist() {
    // If these fail, the editor says what is wrong.
    clips = await call("clips").catch(() => clips);
    missing = await call("missing").catch(() => missing);
    render();
  }

  window.addEventListener("focus", relist, { signal });
  let recorded = -1;
  onActivity(({ recordings }) => {
    const count = Object.values(recordings).reduce((sum, { clips }) => sum + clips, 0);
    const isNews = recorded >= 0 && count !== recorded;
    recorded = count;
    if (isNews) relist();
  }, signal);
  bindKeys({ j: () => move(1), k: () => move(-1), d: finish }, signal);
  const asked = clips.find(({ name }) => name === query.get("clip"));
  if (!signal.aborted)
    choose((asked ?? clips.find((clip) => clip.state !== "done") ?? clips[0]).name);

  const more = proposals.length ? counted(proposals.length, "proposal") : "Find more";
  const done = button([icon("tick"), "Nothing else happens", h("kbd", "D")], finish);
  return h(
    "div.split",
    h(
      "aside",
      h(
        "header.stack",
        h(
          "div.row",
          h("div.grow", h("h1", "Clips"), summary),
          iconButton("upload", "Add files", uploads.pick),
        ),
        h("div.filters", search, state),
        uploads.progress,
      ),
      list.element,
    ),
    h(
      "div.bench",
      h(
        "header.question",
        title,
        iconButton("bin", "Remove this clip", remove),
        h("div.row", h("a.button", { href: link("proposals") }, icon("train"), more), done),
      ),
      doubts,
      editor.element,
    ),
  );
}

/** @param {ClipSummary} clip */
function describe({ name, state, actions }) {
  const detail = actions || state === "done" ? counted(actions, "label") : STATES[state];
  const mark = h(
    `i.ring.${state}`,
    { role: "img", ariaLabel: STATES[state] },
    state === "done" && icon("tick"),
  );
  return [mark, h("span.grow", { title: name }, h("b", baseName(name)), h("small", detail))];
}

/** Takes files that are picked, or dropped anywhere on the page. @param {AbortSignal} signal */
function uploader(signal) {
  const progress = h("progress", { hidden: true, ariaLabel: "Upload" });

  /** @param {File[]} files */
  async function send(files) {
    /** @type {string[]} */
    const added = [];
    progress.hidden = false;
    for (const [index, file] of files.entries()) {
      const show = (/** @type {number} */ share) =>
        Object.assign(progress, { value: (index + share) / files.length });
      await attempt(async () => added.push(await upload(file, show)));
    }
    progress.hidden = true;
    if (added.length) toast(`Added ${counted(added.length, "clip")}.`);
    if (added.length && !signal.aborted) go("label", { clip: added[0] });
  }

  const picker = h("input", { type: "file", multiple: true });
  picker.addEventListener("change", () => send([...(picker.files ?? [])]));
  document.addEventListener("dragover", (event) => event.preventDefault(), { signal });
  /** @param {DragEvent} event */
  const drop = (event) => {
    event.preventDefault();
    send([...(event.dataTransfer?.files ?? [])]);
  };
  document.addEventListener("drop", drop, { signal });
  return { progress, pick: () => picker.click() };
}
