// How a timeline looks. It takes its greys from the text colour, so it suits any theme.

/**
 * @typedef {object} Block
 * @property {number} start
 * @property {number} end
 * @property {string} colour
 * @property {string} text
 * @property {boolean} [isTentative] Drawn as an outline.
 * @property {boolean} [isFixed] It cannot be dragged, although its lane is editable.
 * @property {boolean} [isSelected]
 *
 * @typedef {object} Lane
 * @property {string} name
 * @property {Block[]} [blocks]
 * @property {{points: string, colour: string}[]} [areas] As in SVG: seconds, and 0 to 100 down.
 * @property {{interval: number, levels: number[]}} [bars] Each from 0 to 100.
 * @property {(time: number) => HTMLImageElement | undefined} [pictureAt]
 * @property {[number, number][]} [hatched]
 * @property {boolean} [isEditable]
 *
 * @typedef {object} Frame What is being drawn, and where.
 * @property {CanvasRenderingContext2D} pen
 * @property {string} ink
 * @property {number} width
 * @property {number} start The seconds at the left edge.
 * @property {number} scale Pixels a second.
 */

export const RULER = 22;
export const GAP = 3;
const SPACINGS = [0.04, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
const PICTURE_WIDTH = 64;

/** @param {Lane} lane */
export function heightOf(lane) {
  if (lane.pictureAt) return 44;
  return lane.areas?.length ? 40 : lane.isEditable ? 30 : 20;
}

/** Such as 1:05 or 1:02:05.3. @param {number} seconds */
export function clock(seconds, decimals = 0) {
  const rounded = Number(Math.abs(seconds).toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  const start = hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes;
  return `${seconds < 0 ? "−" : ""}${start}:${rest}`;
}

/** @param {Frame} frame */
export function drawRuler({ pen, ink, width, start, scale }) {
  const every = SPACINGS.find((spacing) => spacing * scale > 76) ?? 86400;
  pen.fillStyle = ink;
  for (let mark = Math.floor(start / every); (mark * every - start) * scale < width; mark++) {
    const x = Math.round((mark * every - start) * scale);
    pen.globalAlpha = 0.25;
    pen.fillRect(x, 4, 1, RULER - 6);
    pen.globalAlpha = 0.7;
    pen.fillText(clock(mark * every, every < 0.1 ? 2 : every < 1 ? 1 : 0), x + 5, RULER / 2);
  }
  pen.globalAlpha = 1;
}

/** Its top is at 0. @param {Frame} frame @param {Lane} lane */
export function drawLane(frame, lane) {
  const { pen, ink, width } = frame;
  const height = heightOf(lane);
  pen.save();
  pen.beginPath();
  pen.roundRect(0, 0, width, height, 5);
  pen.clip();
  pen.fillStyle = ink;
  pen.globalAlpha = 0.06;
  pen.fill();
  if (lane.hatched) drawHatching(frame, lane.hatched, height);
  pen.globalAlpha = 0.55;
  const nameEnds = frame.start + (pen.measureText(lane.name).width + 10) / frame.scale;
  const isCovered = lane.blocks?.some(({ start, end }) => start < nameEnds && end > frame.start);
  if (!lane.pictureAt && !isCovered) pen.fillText(lane.name, 7, height / 2);
  if (lane.bars) drawBars(frame, lane.bars, height);
  pen.globalAlpha = 1;
  if (lane.pictureAt) drawPictures(frame, lane.pictureAt, height);
  for (const area of lane.areas ?? []) drawArea(frame, area, height);
  drawBlocks(frame, lane.blocks ?? [], height);
  pen.restore();
}

/** Blocks that fall on one pixel are drawn once. @param {Frame} frame @param {Block[]} blocks @param {number} height */
export function drawBlocks(frame, blocks, height) {
  const { pen, width, start, scale } = frame;
  let drawnTo = -1;
  for (const block of blocks) {
    const [left, right] = [(block.start - start) * scale, (block.end - start) * scale];
    if (right < 0 || left > width) continue;
    if (right - left >= 4 && height > 10) {
      drawWideBlock(frame, block, Math.max(left, -8), Math.min(right, width + 8), height);
    } else if (right > drawnTo || left < drawnTo - 4) {
      pen.fillStyle = block.colour;
      pen.fillRect(left, 0, Math.max(right - left, 2), height);
      drawnTo = Math.max(right, left + 2);
    }
  }
}

/** @param {Frame} frame @param {Block} block @param {number} left @param {number} right @param {number} height */
function drawWideBlock({ pen, ink }, block, left, right, height) {
  pen.save();
  pen.beginPath();
  pen.roundRect(left + 0.5, 1, right - left - 1, height - 2, 4);
  pen.fillStyle = pen.strokeStyle = block.colour;
  pen.globalAlpha = block.isTentative ? 0.25 : 1;
  pen.fill();
  pen.globalAlpha = 1;
  pen.lineWidth = 2;
  if (block.isSelected) pen.strokeStyle = ink;
  if (block.isTentative) pen.setLineDash([5, 3]);
  if (block.isSelected || block.isTentative) pen.stroke();
  pen.clip();
  pen.fillStyle = block.isTentative ? ink : isPale(block.colour) ? "#111" : "#fff";
  const fits = right - left > Math.min(pen.measureText(block.text).width + 12, 70);
  if (fits) pen.fillText(block.text, Math.max(left, 0) + 9, height / 2);
  if (block.isSelected && !block.isTentative && right - left > 16) {
    for (const x of [left + 3.5, right - 5.5]) pen.fillRect(x, height / 2 - 5, 2, 10);
  }
  pen.restore();
}

/** @param {string} colour As #rrggbb. */
function isPale(colour) {
  const level = (/** @type {number} */ at) => Number.parseInt(colour.slice(at, at + 2), 16);
  return 0.3 * level(1) + 0.59 * level(3) + 0.11 * level(5) > 145;
}

/** @param {Frame} frame @param {[number, number][]} spans @param {number} height */
function drawHatching({ pen, ink, width, start, scale }, spans, height) {
  pen.save();
  pen.beginPath();
  for (const [from, to] of spans) pen.rect((from - start) * scale, 0, (to - from) * scale, height);
  pen.clip();
  pen.beginPath();
  for (let x = -height; x < width; x += 7) {
    pen.moveTo(x, height);
    pen.lineTo(x + height, 0);
  }
  pen.strokeStyle = ink;
  pen.globalAlpha = 0.2;
  pen.stroke();
  pen.restore();
}

/** @param {Frame} frame @param {NonNullable<Lane["bars"]>} bars @param {number} height */
function drawBars({ pen, width, start, scale }, { interval, levels }, height) {
  pen.globalAlpha = 0.3;
  const indexAt = (/** @type {number} */ x) => Math.floor((start + x / scale) / interval);
  for (let x = 0; x < width; x += 3) {
    let level = levels[indexAt(x)] ?? 0;
    for (let i = indexAt(x); i < indexAt(x + 3); i++) level = Math.max(level, levels[i] ?? 0);
    const size = level ? Math.max((level / 100) * (height - 2), 2) : 0;
    pen.fillRect(x, (height - size) / 2, 2, size);
  }
}

/** Their times are powers of two apart, so zooming uses the same ones again.
 * @param {Frame} frame @param {NonNullable<Lane["pictureAt"]>} pictureAt @param {number} height */
function drawPictures({ pen, width, start, scale }, pictureAt, height) {
  const every = 2 ** Math.round(Math.log2(PICTURE_WIDTH / scale));
  const room = every * scale - 1;
  for (let slot = Math.floor(start / every); (slot * every - start) * scale < width; slot++) {
    const picture = pictureAt(slot * every);
    if (!picture) continue;
    const shrink = Math.min(picture.width / room, picture.height / height);
    const [across, down] = [room * shrink, height * shrink];
    const [left, top] = [(picture.width - across) / 2, (picture.height - down) / 2];
    pen.drawImage(
      picture,
      left,
      top,
      across,
      down,
      (slot * every - start) * scale,
      0,
      room,
      height,
    );
  }
}

/** @param {Frame} frame @param {{points: string, colour: string}} area @param {number} height */
function drawArea({ pen, start, scale }, { points, colour }, height) {
  pen.save();
  pen.transform(scale, 0, 0, height / 100, -start * scale, 0);
  pen.fillStyle = colour;
  pen.fill(new Path2D(`M${points}Z`));
  pen.restore();
}
