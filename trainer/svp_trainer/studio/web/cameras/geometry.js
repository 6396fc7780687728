// Outlines as svp.toml has them: a box is left, top, right and bottom; a polygon is its corners.

const SNAP = 0.02;

/** Within the picture, and short enough to read in the file. @param {number} share */
export const tidy = (share) => Number(Math.min(Math.max(share, 0), 1).toFixed(3));

/** @type {Record<string, number[]>} */
export const NUDGES = {
  ArrowLeft: [-0.01, 0],
  ArrowRight: [0.01, 0],
  ArrowUp: [0, -0.01],
  ArrowDown: [0, 0.01],
};

/** Where the pointer is, from 0 to 1 across and down. @param {Element} picture @param {MouseEvent} event */
export function shareAt(picture, { clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

/** A pointer seldom lands on the picture's very edge. @param {number[]} place */
export const snapped = (place) =>
  place.map((share) => (share < SNAP ? 0 : share > 1 - SNAP ? 1 : share));

/** @param {Outline} outline @returns {outline is number[]} */
export const isBox = (outline) => typeof outline[0] === "number";

/** @param {Outline} outline @returns {number[][]} */
export function cornersOf(outline) {
  if (!isBox(outline)) return outline;
  const [left, top, right, bottom] = outline;
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}

/** @param {number[]} one @param {number[]} other */
export const boxBetween = ([x1, y1], [x2, y2]) =>
  [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)].map(tidy);

/** @param {Outline} outline @param {number} corner @param {number[]} place @returns {Outline} */
export function withCorner(outline, corner, place) {
  if (isBox(outline)) return boxBetween(cornersOf(outline)[(corner + 2) % 4], place);
  return outline.with(corner, place.map(tidy));
}

/** It stops at the picture's edge. @param {Outline} outline @param {number[]} by @returns {Outline} */
export function shifted(outline, by) {
  const corners = cornersOf(outline);
  const [dx, dy] = by.map((shift, axis) => {
    const places = corners.map((corner) => corner[axis]);
    return Math.min(Math.max(shift, -Math.min(...places)), 1 - Math.max(...places));
  });
  const moved = corners.map(([x, y]) => [tidy(x + dx), tidy(y + dy)]);
  return isBox(outline) ? boxBetween(moved[0], moved[2]) : moved;
}
