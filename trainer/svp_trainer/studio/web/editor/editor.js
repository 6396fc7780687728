// A clip with its timeline and labels. Every screen that shows a clip uses it.

import { fill, h, sleep } from "/shared/dom.js";
import { attempt, busy, failed } from "/shared/feedback.js";
import { Timeline } from "../../../evaluation/report/timeline.js";
import { call } from "../api.js";
import { bindKeys } from "../ui/keys.js";
import { Commands } from "./commands.js";
import { labelBar } from "./label_bar.js";
import { afterStillness, markLanes, proposalLanes, tentative, thumbnailLane } from "./lanes.js";
import { overlay } from "./overlay.js";
import { Player } from "./player.js";
import { rateQuestion } from "./rate.js";
import { Session } from "./session.js";
import { transport } from "./transport.js";

const LEAD = 1.5; // seconds played before and after a moment
const FASTEST_WATCHED = 4;
const FIRST_VIEW = 120; // seconds

export class Editor {
  /** @type {Lane[]} What a screen adds, such as a model's parse. */ extraLanes = [];
  /** @type {Motion} */ motion = { isDone: false, interval: 1, levels: [] };
  /** @type {Lane | undefined} */ #thumbnails;
  #cover = h("div.cover");
  #opened = 0;
  #askedFor = "";
  skipsStillness = true;

  /**
   * @param {LabelName[]} names
   * @param {AbortSignal} signal
   * @param {object} listeners
   * @param {() => unknown} [listeners.saved]
   * @param {(done: import("./history.js").Done) => unknown} [listeners.retraced]
   * @param {() => void} [listeners.moved]
   */
  constructor(names, signal, listeners) {
    this.names = names;
    this.signal = signal;
    this.listeners = listeners;
    this.session = new Session((isSaved) => {
      this.render();
      if (isSaved && !signal.aborted)
        attempt(() => Promise.all([this.loadNames(), listeners.saved?.()]));
    });
    this.player = new Player({
      moved: () => this.#showTime(),
      stopped: () => attempt(() => this.session.saveWatched().then(() => this.render())),
      watched: (from, to) =>
        this.player.speed <= FASTEST_WATCHED && this.session.notePlayed(from, to),
      skipTo: (time) =>
        this.skipsStillness && !this.session.begun.size ? afterStillness(this.motion, time) : time,
      failed: (error) => this.#fail(error, this.player.clip),
    });
    this.commands = new Commands(this);
    this.timeline = new Timeline({
      seek: (time) => this.player.seek(time),
      select: (block) => this.commands.select(block && markOf(block)),
      change: (block, start, end) => {
        const { mark, proposal } = /** @type {import("./lanes.js").MarkBlock} */ (block);
        if (proposal) attempt(() => this.commands.accept(proposal, start, end));
        else if (mark) attempt(() => this.commands.move(mark, start, end));
      },
      create: (start, end, lane) => attempt(() => this.commands.draw(start, end, regionOf(lane))),
    });
    this.overlay = overlay(this);
    this.transport = transport(this);
    this.labelBar = labelBar(this);
    this.player.element.addEventListener("click", () => this.commands.togglePlay());
    this.element = h(
      "div.editor",
      h("div.stage", this.player.element, this.overlay.element, this.#cover),
      h("div.desk", this.transport.element, this.timeline.element, this.labelBar.element),
    );

    bindKeys(this.commands.keys(), signal);
    const catchUp = () => Promise.all([this.session.refresh(), this.loadNames()]);
    window.addEventListener("focus", () => attempt(catchUp), { signal });
    window.addEventListener("pagehide", () => this.player.pause(), { signal });
    window.addEventListener(
      "beforeunload",
      (event) => this.session.isSaving && event.preventDefault(),
      { signal },
    );
    signal.addEventListener("abort", () => this.player.pause());
  }

  /** @param {string} name @param {Span} [moment] To play. @returns {Promise<void>} */
  async open(name, moment) {
    const opened = ++this.#opened;
    this.player.pause();
    this.element.closest("main")?.scrollTo(0, 0); // on a phone, the list is beneath
    if (!this.isShowing(name)) {
      fill(this.#cover, busy("Opening the clip…"));
      this.element.classList.add("closed");
      try {
        await this.player.settledTime();
        const clip = await this.session.open(name);
        if (opened !== this.#opened || this.signal.aborted) return;
        if (clip.needsRate)
          return fill(
            this.#cover,
            rateQuestion(() => this.open(name, moment)),
          );
        this.#askedFor = name;
        this.#begin(clip);
      } catch (error) {
        return opened === this.#opened ? this.#fail(error, name) : undefined;
      }
    }
    this.render();
    if (!moment) return this.player.seek(0);
    const margin = Math.max(6, (moment[1] - moment[0]) / 2);
    this.timeline.show(moment[0] - margin, moment[1] - moment[0] + 2 * margin);
    this.player.seek(moment[0] - LEAD);
    this.player.play(Math.min(moment[1] + LEAD, this.player.seconds - 0.001));
  }

  /** By the name that it was opened with, or the one that it has now. @param {string} name */
  isShowing(name) {
    return !this.#cover.firstChild && [this.#askedFor, this.session.clip?.name].includes(name);
  }

  async loadNames() {
    this.names = await call("names");
    this.render();
  }

  render() {
    this.#showLanes();
    this.overlay.render();
    this.transport.render();
    this.labelBar.render();
  }

  /** @param {Clip} clip */
  #begin(clip) {
    fill(this.#cover);
    this.element.classList.remove("closed");
    this.player.load(clip.name, clip.seconds);
    this.motion = { isDone: false, interval: 1, levels: [] };
    this.#thumbnails = thumbnailLane(clip.name, () => this.timeline.redraw());
    this.#showLanes();
    this.timeline.show(0, FIRST_VIEW);
    this.#followMotion(clip.name).catch(() => {}); // the player says what is wrong
  }

  /** @param {string} clip */
  async #followMotion(clip) {
    const isWanted = () => this.player.clip === clip && !this.signal.aborted;
    for (let wait = 0.3; isWanted(); wait = Math.min(2 * wait, 4)) {
      const motion = await call("clip/motion", { clip });
      if (!isWanted()) return;
      this.motion = motion;
      this.#showLanes();
      if (motion.isDone) return;
      await sleep(wait);
    }
  }

  #showLanes() {
    const { clip, begun } = this.session;
    if (!clip || clip.needsRate || !this.#thumbnails) return;
    const marking = [...begun].map(([label, start]) => {
      const [from, to] = [start, this.player.time].sort((one, other) => one - other);
      return { clip: clip.name, start: from, end: Math.max(to, from + 0.04), label, region: "" };
    });
    const marked = markLanes(this.session, clip, this.names);
    const lanes = [
      this.#thumbnails,
      { name: "", bars: this.motion },
      ...marked,
      ...proposalLanes(clip.proposals, this.names),
      ...this.extraLanes,
    ];
    (marked.find(({ region }) => region === this.commands.region) ?? marked[0]).blocks?.push(
      ...marking.map((moment) => ({ ...tentative(moment, this.names), isFixed: true })),
    );
    this.timeline.setLanes(lanes, clip.seconds);
  }

  #showTime() {
    // Laying out a clip with very many marks for every frame would make playing stutter.
    const isLight = (this.session.clip?.marks.length ?? 0) < 2000;
    if (this.session.begun.size || (this.player.isPlaying && isLight)) this.#showLanes();
    this.timeline.setTime(this.player.time);
    this.overlay.render();
    this.transport.showTime();
    this.listeners.moved?.();
  }

  /** @param {unknown} error @param {string} name */
  #fail(error, name) {
    this.element.classList.add("closed");
    fill(
      this.#cover,
      failed(error, () => this.open(name), "This clip cannot be played"),
    );
  }
}

/** @param {Lane} lane */
const regionOf = (lane) => /** @type {import("./lanes.js").MarkLane} */ (lane).region;

/** @param {Block} block */
const markOf = (block) => /** @type {import("./lanes.js").MarkBlock} */ (block).mark;
