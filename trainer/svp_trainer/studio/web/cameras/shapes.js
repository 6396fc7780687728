// Regions, masks and zones, drawn and moved on the live picture, by pointer or by keys.

import { fill, h, svg } from "/shared/dom.js";
import { attempt, button, iconButton } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { askName } from "../ui/forms.js";
import { bindKeys } from "../ui/keys.js";
import {
  boxBetween,
  cornersOf,
  isBox,
  NUDGES,
  shareAt,
  shifted,
  snapped,
  withCorner,
} from "./geometry.js";

const KINDS = {
  zones: {
    noun: "Zone",
    use: "A named place for alarms, such as a door. The rest is watched as before.",
  },
  masks: { noun: "Mask", use: "It hides a clock, a screen or a street from the model." },
  regions: {
    noun: "Region",
    use: "For separate cages or benches. Whatever is outside the regions is no longer watched, so do not draw a bed as one.",
  },
};
const FIRST_BOX = [0.35, 0.35, 0.65, 0.65];
const FIRST_POLYGON = [
  [0.42, 0.35],
  [0.58, 0.35],
  [0.66, 0.5],
  [0.58, 0.65],
  [0.42, 0.65],
  [0.34, 0.5],
];
const percent = (/** @type {number} */ share) => `${100 * share}%`;

/** @param {string} camera @param {() => Promise<unknown>} onSaved @param {AbortSignal} signal */
export function shapeEditor(camera, onSaved, signal) {
  const [overlay, tools, rows, hint] = [
    h("div.shapes"),
    h("div.row.tight"),
    h("div"),
    h("small", { role: "status" }),
  ];
  /** @type {Shape[]} */ let shapes = [];
  /** @type {{kind: ShapeKind, corners: number[][], box?: number[]} | undefined} */ let drawing;
  /** @type {{shape: Shape, outline: Outline} | undefined} One that is being moved. */ let held;
  let nudging = 0;

  /** @param {Shape} shape @param {Outline | null} before @param {Outline | null} after */
  const save = ({ kind, name }, before, after) =>
    call("camera/shape", { camera, kind, name, before, after }).finally(onSaved);

  /** @param {Outline} shape */
  async function finish(shape) {
    const kind = drawing?.kind;
    if (!kind || (kind === "regions" && !isBox(shape))) return;
    drawing = undefined;
    render();
    if (kind === "masks") await attempt(() => save({ kind, name: "", shape }, null, shape));
    else
      await askName(`New ${KINDS[kind].noun.toLowerCase()}`, KINDS[kind].use, (name) =>
        save({ kind, name, shape }, null, shape),
      );
    const made = shapes.findLastIndex((s) => s.kind === kind && `${s.shape}` === `${shape}`);
    const tag = overlay.querySelectorAll(".tag")[made];
    if (tag instanceof HTMLElement) tag.focus({ preventScroll: true }); // for the arrow keys
  }

  function release() {
    const moved = held && JSON.stringify(held.outline) !== JSON.stringify(held.shape.shape) && held;
    if (moved) attempt(() => save(moved.shape, moved.shape.shape, moved.outline));
    else held = undefined;
  }

  /** @param {PointerEvent} event */
  const placeOf = (event) => shareAt(overlay, event);

  /** @param {PointerEvent} down @param {(place: number[]) => void} move @param {() => void} end */
  function drag(down, move, end) {
    const dragging = new AbortController();
    down.stopPropagation();
    overlay.setPointerCapture(down.pointerId);
    overlay.addEventListener("pointermove", (event) => [move(placeOf(event)), render()], dragging);
    overlay.addEventListener("lostpointercapture", () => [dragging.abort(), end()], dragging);
  }

  overlay.addEventListener("pointerdown", (down) => {
    const [draft, start] = [drawing, snapped(placeOf(down))];
    if (!draft) return;
    const stretch = (/** @type {number[]} */ place) => {
      const isDrag = Math.hypot(place[0] - start[0], place[1] - start[1]) > 0.03;
      draft.box = isDrag && !draft.corners.length ? boxBetween(start, snapped(place)) : undefined;
    };
    drag(down, stretch, () => {
      const [first] = draft.corners;
      const closes =
        draft.corners.length > 2 && Math.hypot(first[0] - start[0], first[1] - start[1]) < 0.03;
      if (draft.box || closes) return finish(draft.box ?? draft.corners);
      if (draft.kind !== "regions") draft.corners.push(boxBetween(start, start).slice(0, 2));
      render();
    });
  });

  /** A handle for a corner or, with no corner, for the whole shape. @param {Shape} shape @param {number} [corner] */
  function grip(shape, corner) {
    const outline = held?.shape === shape ? held.outline : shape.shape;
    const corners = cornersOf(outline);
    const title = shape.name || "Mask";
    const middle = [0, 1].map(
      (axis) => corners.reduce((sum, at) => sum + at[axis], 0) / corners.length,
    );
    const [x, y] = corner === undefined ? middle : corners[corner];
    const element =
      corner === undefined
        ? h(`button.grip.tag.${shape.kind}`, title)
        : h(`button.grip.corner.${shape.kind}`, { ariaLabel: `${title}, corner ${corner + 1}` });
    Object.assign(element.style, { left: percent(x), top: percent(y) });
    /** @param {number[]} by */
    const move = (by) => {
      const moved =
        corner === undefined
          ? shifted(outline, by)
          : withCorner(outline, corner, [x + by[0], y + by[1]]);
      held = { shape, outline: moved };
    };
    element.addEventListener("pointerdown", (down) => {
      const start = placeOf(down);
      if (!drawing)
        drag(down, (place) => move([place[0] - start[0], place[1] - start[1]]), release);
    });
    element.addEventListener("keydown", (event) => {
      if (!NUDGES[event.key]) return;
      event.preventDefault();
      move(NUDGES[event.key]);
      render();
      clearTimeout(nudging);
      nudging = setTimeout(release, 500);
    });
    return element;
  }

  function render() {
    /** @param {string} kind @param {Outline} outline */
    const polygon = (kind, outline) =>
      svg("polygon", { class: kind, points: cornersOf(outline).join(" ") });
    const dots = drawing?.corners.map(([x, y]) => {
      const dot = h(`i.corner.${drawing?.kind}`);
      Object.assign(dot.style, { left: percent(x), top: percent(y) });
      return dot;
    });
    overlay.classList.toggle("drawing", !!drawing);
    fill(
      overlay,
      svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        shapes.map((shape) =>
          polygon(shape.kind, held?.shape === shape ? held.outline : shape.shape),
        ),
        drawing && polygon(drawing.kind, drawing.box ?? drawing.corners),
      ),
      shapes.map((shape) => [
        grip(shape),
        cornersOf(shape.shape).map((_, corner) => grip(shape, corner)),
      ]),
      dots,
    );
    const [corners, key] =
      drawing?.kind === "regions"
        ? ["", ""]
        : [", or click its corners and then the first again", " or P for a polygon,"];
    hint.textContent = drawing
      ? `${KINDS[drawing.kind].use} Drag a box on the picture${corners}. By keyboard, press B for a box${key} and move it with the arrows.`
      : "Add one, and draw it on the picture.";
    for (const [index, tool] of [...tools.children].entries()) {
      tool.ariaPressed = `${Object.keys(KINDS)[index] === drawing?.kind}`;
    }
  }

  /** @param {ShapeKind | undefined} kind */
  function begin(kind) {
    drawing = kind && kind !== drawing?.kind ? { kind, corners: [] } : undefined;
    if (drawing) overlay.scrollIntoView({ block: "nearest" });
    render();
  }

  const kinds = /** @type {ShapeKind[]} */ (Object.keys(KINDS));
  fill(
    tools,
    kinds.map((kind) => button([icon("plus"), KINDS[kind].noun], () => begin(kind))),
  );
  bindKeys(
    {
      Escape: () => begin(undefined),
      Backspace: () => drawing?.corners.pop() && render(),
      b: () => finish(FIRST_BOX),
      p: () => finish(FIRST_POLYGON),
    },
    signal,
  );
  return {
    overlay,
    card: h("section.card.stack", h("h2", "On the picture"), tools, hint, rows),
    /** @param {Shape[]} saved */
    show(saved) {
      [shapes, held] = [saved, undefined];
      render();
      const row = (/** @type {Shape} */ shape) => {
        const { noun } = KINDS[shape.kind];
        const what = shape.name ? noun : isBox(shape.shape) ? "Box" : "Polygon";
        const remove = iconButton("bin", `Remove ${shape.name || "the mask"}`, () =>
          save(shape, shape.shape, null),
        );
        return h(
          "div.entry",
          h(`i.dot.${shape.kind}`),
          h("b.grow", shape.name || noun),
          h("small", what),
          remove,
        );
      };
      fill(rows, shapes.map(row));
    },
  };
}
