// A timeline that zooms, pans and, where a lane allows it, is edited by dragging.
// The studio and the static report share it.
import { drawBlocks, drawLane, drawRuler, GAP, heightOf, RULER } from "./timeline_drawing.js";

/**
 * @typedef {import("./timeline_drawing.js").Lane} Lane
 * @typedef {import("./timeline_drawing.js").Block} Block
 *
 * @typedef {object} Listeners
 * @property {(time: number) => void} [seek]
 * @property {(block: Block | undefined) => void} [select]
 * @property {(block: Block, start: number, end: number) => void} [change]
 * @property {(start: number, end: number, lane: Lane) => void} [create]
 */

const OVERVIEW = 14;
const GRIP = 7; // pixels
const SHORTEST_VIEW = 1; // seconds
const SHORTEST_BLOCK = 0.04;

export class Timeline {
  element = document.createElement("canvas");
  /** @type {Lane[]} */ #lanes = [];
  /** @type {[number, number] | undefined} */ #draft;
  #seconds = 1;
  #start = 0;
  #length = 1;
  /** @type {number | undefined} */ #time;
  #isDue = false;
  #isHeld = false;

  /** @param {Listeners} listeners Without `seek`, it is only a picture. */
  constructor(listeners = {}) {
    this.listeners = listeners;
    const canvas = this.element;
    Object.assign(canvas.style, { display: "block", width: "100%", touchAction: "pan-y" });
    canvas.role = "img";
    canvas.ariaLabel = "Timeline";
    new ResizeObserver(() => this.redraw()).observe(canvas);
    if (!listeners.seek) return;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#hover(event));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** @param {Lane[]} lanes @param {number} seconds */
  setLanes(lanes, seconds) {
    this.#lanes = lanes;
    this.#seconds = seconds;
    const height = lanes.reduce((sum, lane) => sum + heightOf(lane) + GAP, RULER);
    this.element.style.height = `${height + (this.listeners.seek ? OVERVIEW : 0)}px`;
    this.redraw();
  }

  /** Move the playhead, and turn the page if it leaves the view. @param {number} time */
  setTime(time) {
    const isOutside = time < this.#start || time > this.#start + this.#length;
    if (isOutside && time !== this.#time && !this.#isHeld) {
      this.show(time - this.#length / 5, this.#length);
    }
    this.#time = time;
    this.redraw();
  }

  /** @param {number} start @param {number} length */
  show(start, length) {
    this.#length = Math.min(Math.max(length, SHORTEST_VIEW), this.#seconds);
    const within = Math.min(Math.max(start, 0), this.#seconds - this.#length);
    this.#start = this.listeners.seek ? within : start;
    this.redraw();
  }

  /** @param {number} factor */
  zoom(factor, around = this.#time ?? 0) {
    const length = Math.min(Math.max(this.#length / factor, SHORTEST_VIEW), this.#seconds);
    this.show(around - ((around - this.#start) * length) / this.#length, length);
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const canvas = this.element;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const pen = canvas.getContext("2d");
    if (!pen || !width) return;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width === across && canvas.height === down) pen.reset();
    else [canvas.width, canvas.height] = [across, down];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    pen.font = `12px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    const frame = { pen, ink: style.color, width, start: this.#start, scale: width / this.#length };
    const xOf = (/** @type {number} */ time) => (time - frame.start) * frame.scale;

    drawRuler(frame);
    pen.save();
    pen.translate(0, RULER);
    for (const lane of this.#lanes) {
      drawLane(frame, lane);
      pen.translate(0, heightOf(lane) + GAP);
    }
    if (this.listeners.seek) this.#drawOverview(frame);
    pen.restore();
    pen.fillStyle = frame.ink;
    if (this.#draft) {
      const [left, right] = this.#draft.map(xOf);
      pen.globalAlpha = 0.2;
      pen.fillRect(left, RULER, right - left, height - RULER - OVERVIEW);
      pen.globalAlpha = 1;
    }
    if (this.#time === undefined) return;
    pen.translate(xOf(this.#time), 0);
    pen.fillRect(-1, 4, 2, height - OVERVIEW - 6);
    pen.fill(new Path2D("M-6,2h12l-6,9Z"));
  }

  /** The whole clip, and the part of it that is in view.
   * @param {import("./timeline_drawing.js").Frame} frame */
  #drawOverview({ pen, ink, width }) {
    const scale = width / this.#seconds;
    if (this.#length >= this.#seconds) return;
    pen.translate(0, 4);
    pen.fillStyle = ink;
    pen.globalAlpha = 0.08;
    pen.fillRect(0, 0, width, 6);
    pen.globalAlpha = 1;
    for (const lane of this.#lanes) {
      if (lane.isEditable) drawBlocks({ pen, ink, width, start: 0, scale }, lane.blocks ?? [], 6);
    }
    pen.strokeStyle = ink;
    pen.beginPath();
    pen.roundRect(this.#start * scale + 0.5, -2, Math.max(this.#length * scale - 1, 4), 10, 3);
    pen.stroke();
  }

  /** @param {MouseEvent} event */
  #at(event) {
    const box = this.element.getBoundingClientRect();
    const share = (event.clientX - box.left) / box.width;
    const time = Math.min(Math.max(this.#start + share * this.#length, 0), this.#seconds);
    let below = event.clientY - box.top - RULER;
    const lane = this.#lanes.find((candidate) => {
      const isInside = below >= 0 && below < heightOf(candidate) + GAP;
      below -= isInside ? 0 : heightOf(candidate) + GAP;
      return isInside;
    });
    const reach = (GRIP * this.#length) / box.width;
    const near = (lane?.blocks ?? []).filter((b) => b.start - reach < time && time < b.end + reach);
    const block =
      near.find((b) => b.isSelected) ??
      near.find((b) => b.start <= time && time <= b.end) ??
      near[0];
    const [toStart, toEnd] = block ? [time - block.start, block.end - time].map(Math.abs) : [];
    const edge = block && Math.min(toStart, toEnd) < reach && (toStart < toEnd ? "start" : "end");
    return { share, time, lane, block, edge, isOverview: !lane && below >= 0 };
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (this.#isHeld) return;
    const { lane, block, edge } = this.#at(event);
    const editing = edge ? "ew-resize" : block ? "grab" : "crosshair";
    this.element.style.cursor = lane?.isEditable ? editing : "pointer";
    this.element.title = block?.text ?? "";
  }

  /** @param {PointerEvent} down */
  #press(down) {
    if (down.button) return;
    const { lane, block, edge, time: origin, isOverview } = this.#at(down);
    const { seek, select, change, create } = this.listeners;
    const isEditing = lane?.isEditable && !block?.isFixed;
    if (isEditing) select?.(block);

    /** @param {PointerEvent} event */
    const follow = (event) => {
      const { time, share } = this.#at(event);
      if (isOverview) return this.show(share * this.#seconds - this.#length / 2, this.#length);
      const isDrag = this.#draft || Math.abs(event.clientX - down.clientX) > 3;
      if (isEditing && isDrag) this.#draft = dragged(block, edge, origin, time, this.#seconds);
      seek?.(this.#draft && block && !edge ? this.#draft[0] : time);
      this.redraw();
    };
    const held = new AbortController();
    /** @param {PointerEvent} event */
    const release = (event) => {
      const draft = event.type === "pointerup" && this.#draft;
      held.abort();
      [this.#draft, this.#isHeld] = [undefined, false];
      if (draft && block) change?.(block, ...draft);
      else if (draft && lane && draft[1] - draft[0] >= SHORTEST_BLOCK) create?.(...draft, lane);
      this.redraw();
    };
    this.#isHeld = true;
    this.element.setPointerCapture(down.pointerId);
    this.element.addEventListener("pointermove", follow, held);
    this.element.addEventListener("pointerup", release, held);
    this.element.addEventListener("pointercancel", release, held);
    follow(down);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const shift = ((event.deltaX || event.deltaY) / this.element.clientWidth) * this.#length;
    if (sideways) this.show(this.#start + shift, this.#length);
    else this.zoom(2 ** (-event.deltaY / 300), this.#at(event).time);
  }
}

/**
 * @param {Block | undefined} block @param {unknown} edge
 * @param {number} from @param {number} to @param {number} seconds
 * @returns {[number, number]}
 */
function dragged(block, edge, from, to, seconds) {
  if (!block) return [Math.min(from, to), Math.max(from, to)];
  if (edge === "start") return [Math.min(to, block.end - SHORTEST_BLOCK), block.end];
  if (edge === "end") return [block.start, Math.max(to, block.start + SHORTEST_BLOCK)];
  const shift = Math.min(Math.max(to - from, -block.start), seconds - block.end);
  return [block.start + shift, block.end + shift];
}
