// The open clip's labels. Edits go to the server one at a time, and each can be undone.
import { baseName } from "/shared/dom.js";
import { call } from "../api.js";
import { remember, retrace } from "./history.js";

/** @type {Promise<unknown>} A new screen waits for what the last one was saving. */
let turn = Promise.resolve();

/** @template Result @param {() => Promise<Result>} action */
function inTurn(action) {
  const result = turn.then(action);
  turn = result.catch(() => {});
  return result;
}

export class Session {
  /** @type {Clip | undefined} */ clip;
  /** @type {Mark | undefined} */ selected;
  /** @type {Map<string, number>} Labels that have been started, and when. */ begun = new Map();
  /** @type {Span[]} Played, but not yet saved as watched. */ played = [];
  /** If not, what has played counts only with an edit or an answer. */ savesPlaying = true;
  #unsaved = 0;

  /** @param {(isSaved: boolean) => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  get isSaving() {
    return this.#unsaved > 0;
  }

  /** @param {string} name */
  open(name) {
    return inTurn(async () => {
      await this.#saveWatched();
      [this.clip, this.selected, this.played] = [undefined, undefined, []];
      this.begun.clear();
      this.clip = await call("clip", { clip: name });
      return this.clip;
    });
  }

  /** Take in what another tab or program has changed. */
  refresh() {
    return inTurn(async () => {
      if (this.clip?.marks) this.#take(await call("clip", { clip: this.clip.name }));
      this.onChange(false);
    });
  }

  /** `make` is called when earlier edits are done, so it sees their result.
   * @param {(clip: Clip) => Edit | undefined} make */
  edit(make) {
    return inTurn(async () => {
      const [clip, selected] = [this.clip, this.selected];
      const edit = clip && !clip.needsRate && make(clip);
      if (!edit) return;
      const { changes } = edit;
      const watch = [...(edit.watch ?? []), ...this.#playedIn(clip)];
      const saved = await this.#saved(call("clip/edit", { clip: clip.name, changes, watch }, true));
      this.#remember(saved, { change: changes[0] });
      // The user may have selected another meanwhile.
      if (this.selected === selected) this.selected = changes[0].after ?? undefined;
      this.#take(saved.clip);
      this.onChange(true);
    });
  }

  /** Once all is saved. It fails if a label has been started and not ended. */
  whenSettled() {
    return inTurn(async () => this.#withNothingBegun());
  }

  /** Nothing else happens in this clip. */
  finish() {
    return inTurn(async () => {
      const clip = this.#withNothingBegun();
      const saved = await this.#saved(call("clip/finish", { clip: clip.name }, true));
      this.#remember(saved, {});
      this.#take(saved.clip);
      this.onChange(true);
    });
  }

  /** @param {Question} question It must be about the open clip. @param {Answer} answer */
  answer(question, answer) {
    return inTurn(async () => {
      const played = this.#playedIn(this.#withNothingBegun());
      const saved = await this.#saved(call("answer", { question, answer, played }, true));
      this.#remember(saved, { question: question.id });
      this.#take(saved.clip);
      this.onChange(true);
      return saved;
    });
  }

  /** @param {import("./history.js").Direction} direction */
  retrace(direction) {
    return inTurn(async () => {
      const done = await retrace(direction);
      if (done?.clip === this.clip?.name && done?.change)
        this.selected = done.change[direction === "undo" ? "before" : "after"] ?? undefined;
      // It may have removed the clip. Its screen then opens another.
      const clip =
        this.clip?.marks && (await call("clip", { clip: this.clip.name }).catch(() => null));
      if (clip) this.#take(clip);
      this.onChange(false);
      return done;
    });
  }

  /** @param {number} from @param {number} to */
  notePlayed(from, to) {
    const last = this.played.at(-1);
    // A pause settles on a frame, so playing goes on from a little earlier.
    if (last && last[0] <= from && from <= last[1]) last[1] = Math.max(last[1], to);
    else this.played.push([from, to]);
  }

  saveWatched() {
    return inTurn(() => this.#saveWatched());
  }

  /** What counts as watched of all that has played. @param {Clip} clip */
  watchedIn(clip) {
    return without(
      this.#playedIn(clip),
      clip.proposals.map(({ start, end }) => [start, end]),
    );
  }

  /** What is not yet saved as watched, up to any label that has not been ended. @param {Clip} clip */
  #playedIn(clip) {
    const begun = [...this.begun.values()];
    const played = without(this.played, [[Math.min(...begun), Number.POSITIVE_INFINITY]]);
    return without(played, without(played, clip.unwatched));
  }

  /** Only looking at a clip says nothing about it. That begins with its first label. */
  async #saveWatched() {
    const clip = this.clip;
    const played = clip?.isListed && this.savesPlaying ? this.watchedIn(clip) : [];
    if (!clip || !played.length) return;
    this.#take(await this.#saved(call("clip/played", { clip: clip.name, played }, true)));
    this.onChange(true);
  }

  #withNothingBegun() {
    const [label] = this.begun.keys();
    if (label) throw new Error(`“${label}” has no end yet. Press its key where it ends, or Esc.`);
    if (!this.clip) throw new Error("The clip is not open.");
    return this.clip;
  }

  /** @param {Saved} saved @param {{change?: Change, question?: string}} about */
  #remember({ edit, clip }, about) {
    const what = `${about.question ? "the answer" : "the edit"} in ${baseName(clip.name)}`;
    remember({ edit, what, clip: clip.name, ...about });
  }

  /** The server rounds times, and settles on one spelling. @param {Clip} clip */
  #take(clip) {
    const [start = -1, end = -1, ...names] = this.selected ?? [];
    const spelled = (/** @type {unknown[]} */ parts) => `${parts.slice(0, 3)}`.toLowerCase();
    this.selected = clip.marks.find(
      (mark) =>
        Math.abs(mark[0] - start) + Math.abs(mark[1] - end) < 0.002 &&
        spelled(mark.slice(2)) === spelled(names),
    );
    this.played = without(this.played, without(this.played, clip.unwatched));
    this.clip = clip;
  }

  /** @template Result @param {Promise<Result>} request */
  async #saved(request) {
    this.#unsaved++;
    try {
      return await request;
    } catch (error) {
      this.refresh().catch(() => {}); // the first failure is the one to show
      throw error;
    } finally {
      this.#unsaved--;
    }
  }
}

/** @param {Span[]} spans @param {Span[]} holes */
export function without(spans, holes) {
  /** @param {Span[]} left @param {Span} hole @returns {Span[]} */
  const cut = (left, [from, to]) =>
    left
      .flatMap(
        ([start, end]) =>
          /** @type {Span[]} */ ([
            [start, Math.min(end, from)],
            [Math.max(start, to), end],
          ]),
      )
      .filter(([start, end]) => start < end);
  return holes.reduce(cut, spans);
}
