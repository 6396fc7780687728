// The open clip's labels. Edits go to the server one at a time, and each can be undone.
import { call } from "../api.js";

export class Session {
  /** @type {Clip | undefined} */ clip;
  /** @type {Mark | undefined} */ selected;
  /** @type {Map<string, number>} Labels that have been started, and when. */ begun = new Map();
  /** @type {Span[]} Played, but not yet saved as watched. */ played = [];
  /** @type {{clip: string, edit: Edit}[]} */ undoable = [];
  /** @type {{clip: string, edit: Edit}[]} */ redoable = [];
  /** @type {Promise<unknown>} */ #turn = Promise.resolve();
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
    return this.#inTurn(async () => {
      await this.#saveWatched();
      [this.clip, this.selected, this.played] = [undefined, undefined, []];
      this.begun.clear();
      this.clip = await call("clip", { clip: name });
      return this.clip;
    });
  }

  /** Take in what another tab or program has changed. */
  refresh() {
    return this.#inTurn(async () => {
      if (this.clip) this.clip = await call("clip", { clip: this.clip.name });
      this.onChange(false);
    });
  }

  /** `make` is called when earlier edits are done, so it sees their result.
   * @param {(clip: Clip) => Edit | undefined} make */
  edit(make) {
    return this.#inTurn(async () => {
      const clip = this.clip;
      const edit = clip && !clip.needsRate && make(clip);
      if (!edit) return;
      const watch = [...(edit.watch ?? []), ...this.#takeWatched(clip)];
      this.undoable.push(await this.#send(clip.name, { ...edit, watch }));
      this.redoable = [];
      this.onChange(true);
    });
  }

  /** @param {"undo" | "redo"} direction @returns {Promise<Moment | undefined>} What it changed. */
  retrace(direction) {
    return this.#inTurn(async () => {
      const [from, to] =
        direction === "undo" ? [this.undoable, this.redoable] : [this.redoable, this.undoable];
      const last = from.pop();
      if (!last) return;
      to.push(await this.#send(last.clip, last.edit));
      this.onChange(true);
      const [change] = last.edit.changes ?? [];
      const { reopen = [], reject = [], unwatch = [] } = last.edit;
      const [start, end] = change?.after ??
        change?.before ??
        [...reopen, ...reject, ...unwatch][0] ?? [0, 0];
      return { clip: last.clip, start, end, label: "", region: "" };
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
    return this.#inTurn(() => this.#saveWatched());
  }

  /** What counts as watched of all that has played. @param {Clip} clip */
  watchedIn(clip) {
    const undecided = [
      ...clip.proposals.map(({ start, end }) => /** @type {Span} */ ([start, end])),
      ...[...this.begun.values()].map((start) => /** @type {Span} */ ([start, clip.seconds])),
    ];
    return without(this.played, undecided);
  }

  /** Only looking at a clip says nothing about it. That begins with its first label. */
  async #saveWatched() {
    const clip = this.clip;
    const watch = clip?.isListed ? this.#takeWatched(clip) : [];
    if (!clip || !watch.length) return;
    await this.#send(clip.name, { watch });
    this.onChange(true);
  }

  /** @param {Clip} clip */
  #takeWatched(clip) {
    const watched = this.watchedIn(clip);
    this.played = without(this.played, watched);
    return without(watched, without(watched, clip.unwatched));
  }

  /** @param {string} name @param {Edit} edit */
  async #send(name, edit) {
    const [isOpen, selected] = [name === this.clip?.name, this.selected];
    this.#unsaved++;
    try {
      const { clip, undo } = await call("clip/edit", { clip: name, edit }, true);
      if (isOpen) this.clip = clip;
      // The user may have selected another meanwhile.
      if (isOpen && edit.changes?.length && this.selected === selected)
        this.selected = undo.changes?.at(-1)?.before ?? undefined;
      return { clip: clip.name, edit: undo };
    } catch (error) {
      this.refresh().catch(() => {}); // the first failure is the one to show
      throw error;
    } finally {
      this.#unsaved--;
    }
  }

  /** @template Result @param {() => Promise<Result>} action */
  #inTurn(action) {
    const result = this.#turn.then(action);
    this.#turn = result.catch(() => {});
    return result;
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
