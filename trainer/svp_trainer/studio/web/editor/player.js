// Plays a clip from runs of pictures. `time` is on the product's clock, so labels land where seen.

import { h } from "/shared/dom.js";
import { call, pictureUrl } from "../api.js";

const RUNS_KEPT = 24;
const ROUNDING = 0.0006; // seconds; labels are kept to the millisecond
const PICTURES_A_SECOND = 25;

/**
 * @typedef {object} Listeners
 * @property {() => void} moved
 * @property {() => void} stopped
 * @property {(from: number, to: number) => void} watched
 * @property {(time: number) => number} skipTo Where to go on from.
 * @property {(error: unknown) => void} failed
 */

export class Player {
  element = h("img", { alt: "The clip", draggable: false });
  clip = "";
  seconds = 0;
  time = 0;
  speed = 1;
  isPlaying = false;
  /** @type {Map<string, Promise<Run>>} */ #runs = new Map();
  /** @type {number | null} The time of the frame after the one shown. */ #next = null;
  /** Seeks and steps happen in turn. */ #turn = Promise.resolve();
  #request = 0;
  /** @type {{time: number} | undefined} A seek that is last in line. */ #waiting;
  #shownTime = 0;
  #seeksInLine = 0;

  /** @param {Listeners} listeners */
  constructor(listeners) {
    this.listeners = listeners;
  }

  /** @param {string} clip @param {number} seconds */
  load(clip, seconds) {
    this.pause();
    this.#runs.clear();
    [this.clip, this.seconds, this.time] = [clip, seconds, 0];
  }

  /** Of many seeks in quick succession, only the last is fetched. @param {number} time */
  seek(time) {
    this.#request++;
    this.time = this.#within(time);
    this.listeners.moved();
    if (this.isPlaying) return void this.play();
    if (this.#waiting) return void Object.assign(this.#waiting, { time: this.time });
    const wanted = { time: this.time };
    this.#seeksInLine++;
    this.#inTurn(() => {
      this.#seeksInLine--;
      if (this.#waiting === wanted) this.#waiting = undefined;
      return this.#settle(wanted.time);
    });
    this.#waiting = wanted;
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.pause();
    this.#inTurn(() =>
      this.#settle(direction > 0 ? (this.#next ?? this.#shownTime) : this.#shownTime - 0.001),
    );
  }

  /** From the frame that shows once the steps before it are done. @param {number} seconds */
  skip(seconds) {
    if (this.isPlaying) return this.seek(this.time + seconds);
    this.time = this.#within(this.time + seconds); // in case playing starts before its turn
    this.#seeksInLine++;
    this.#inTurn(() => {
      this.#seeksInLine--;
      return this.#settle(this.#within(this.#shownTime + seconds));
    });
  }

  /** @param {number} time */
  #within(time) {
    return Math.min(Math.max(time, 0), this.seconds);
  }

  /** The frame that shows once all seeks and steps so far are done, and before any later one.
   * Commands wait for it, so that keys take effect in the order in which they were pressed. */
  async settledTime() {
    let time = this.#shownTime;
    if (!this.isPlaying) {
      await this.#inTurn(() => {
        time = this.#shownTime;
      });
    }
    return time;
  }

  async play(until = this.seconds) {
    const request = ++this.#request;
    const isCurrent = () => request === this.#request;
    if (this.#next === null && !this.isPlaying && this.time > this.seconds - 0.25) this.time = 0;
    this.isPlaying = true;
    this.listeners.moved();
    try {
      for (let last = performance.now(); this.time < Math.min(until, this.seconds); ) {
        await new Promise(requestAnimationFrame);
        if (!isCurrent()) return;
        // Time spent waiting for pictures, or in a hidden tab, does not count.
        const passed = Math.min(performance.now() - last, 100) / 1000;
        last = performance.now();
        const from = until < this.seconds ? this.time : this.listeners.skipTo(this.time);
        const to = Math.min(from + passed * this.speed, this.seconds);
        const span = this.speed > 2 ? this.speed : 1;
        const run = await this.#runAt(to, span);
        if (!isCurrent()) return;
        this.#runAt(Math.min(to + span, this.seconds), span).catch(() => {});
        this.#show(run, to);
        this.time = to;
        this.listeners.watched(from, to);
        this.listeners.moved();
      }
    } catch (error) {
      if (isCurrent()) this.listeners.failed(error);
    }
    if (isCurrent()) this.pause();
  }

  pause() {
    if (!this.isPlaying) return;
    this.isPlaying = false;
    this.seek(this.time);
    this.listeners.stopped();
  }

  /** @param {() => Promise<void> | void} action */
  #inTurn(action) {
    this.#waiting = undefined;
    this.#turn = this.#turn.then(action).catch(this.listeners.failed);
    return this.#turn;
  }

  /** Show the frame at this time, and take that frame's own time. @param {number} time */
  async #settle(time) {
    const clip = this.clip;
    const run = await this.#runAt(time, 1);
    if (clip !== this.clip || this.isPlaying) return;
    this.#show(run, time);
    if (this.#seeksInLine === 0) this.time = this.#shownTime;
    this.listeners.moved();
  }

  /** @param {Run} run @param {number} time */
  #show(run, time) {
    const index = Math.max(
      run.times.findLastIndex((start) => start <= time + ROUNDING),
      0,
    );
    const key = `${this.clip} ${run.times[index]}`;
    if (this.element.dataset.frame !== key) this.element.src = pictureUrl(run.pictures[index]);
    this.element.dataset.frame = key;
    this.#next = run.times[index + 1] ?? run.next;
    this.#shownTime = run.times[index];
  }

  /** @param {number} time @param {number} span Seconds. A run of over one leaves frames out. */
  #runAt(time, span) {
    const start = Math.floor(Math.max(time + ROUNDING, 0) / span) * span;
    const [key, spacing] = [`${start} ${span}`, span > 1 ? span / PICTURES_A_SECOND : 0];
    let run = this.#runs.get(key);
    if (!run) {
      run = call("clip/frames", { clip: this.clip, start, end: start + span, spacing });
      run.catch(() => this.#runs.delete(key));
    }
    this.#runs.delete(key); // so that it is the last to be forgotten
    this.#runs.set(key, run);
    for (const old of [...this.#runs.keys()].slice(0, -RUNS_KEPT)) this.#runs.delete(old);
    return run;
  }
}
