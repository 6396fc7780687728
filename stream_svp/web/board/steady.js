// The board changes by itself, and a press must still reach the room at which it was aimed.
import { toast } from "../shared/feedback.js";

// Milliseconds.
const REACTION = 700;
const AIMING = 30_000;

const NUDGE = 20; // pixels

/** @type {WeakMap<Element, number>} */
const movedAt = new WeakMap();
/** @type {{ target: EventTarget | null, time: number }} The pointer's last move or touch. */
let aim = { target: null, time: -Infinity };

/** @param {PointerEvent} event */
function noteAim({ type, pointerType, target }) {
  if (type === "pointermove" || pointerType !== "mouse") aim = { target, time: performance.now() };
}
document.addEventListener("pointermove", noteAim);
document.addEventListener("pointerdown", noteAim);

document.addEventListener(
  "click",
  (event) => {
    const { target, detail } = event;
    if (!(target instanceof Element && target.closest("button") && detail)) return; // 0 for a key
    const moved = movedAt.get(target.closest(".steady") ?? target) ?? -Infinity;
    const hasMoved = moved > Math.min(aim.time, performance.now() - REACTION);
    // The second half of a double click would press whatever the first half brought up.
    if (!hasMoved && detail === 1) return;
    event.preventDefault();
    event.stopPropagation();
    aim.time = performance.now();
    if (hasMoved) toast("The rooms moved just then. Look, and press again.", "bad");
  },
  { capture: true },
);
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // likewise
});

/** @param {Element} element */
export const isAimedAt = (element) =>
  aim.target instanceof Node &&
  element.contains(aim.target) &&
  performance.now() - aim.time < AIMING;

/** Make these its children. Those that stay keep their focus.
 * @param {Element} parent @param {Element[]} children */
export function arrange(parent, children) {
  const focused = document.activeElement;
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

/** Run a change that the user did not make, and note what it moves or puts in another's place.
 * @param {() => void} change */
export function steadily(change) {
  const before = places();
  change();
  for (const [element, [x, y]] of places()) {
    /** @param {number[]} place */
    const isHere = ([left, top]) => Math.hypot(left - x, top - y) < NUDGE;
    const old = before.get(element);
    if (old ? !isHere(old) : [...before.values()].some(isHere))
      movedAt.set(element, performance.now());
  }
}

function places() {
  const elements = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".steady"));
  return new Map([...elements].map((one) => [one, [one.offsetLeft, one.offsetTop]]));
}
