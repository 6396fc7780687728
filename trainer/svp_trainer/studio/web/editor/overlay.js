// What is drawn over a clip: its camera's regions, and a pin on the person whom a label is about.

import { fill, h, svg } from "/shared/dom.js";
import { attempt } from "/shared/feedback.js";
import { cornersOf, NUDGES, shareAt, tidy } from "../cameras/geometry.js";
import { isSame } from "./edits.js";
import { colourer } from "./lanes.js";

const STRIDE = 3; // nudges for each press of an arrow

/** @param {HTMLElement} element @param {number[]} place */
function put(element, [x, y]) {
  Object.assign(element.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return element;
}

/** @param {import("./editor.js").Editor} editor */
export function overlay(editor) {
  const { player, session, commands } = editor;
  const drawn = h("div.shapes");
  const cursor = h("button.pin.grip", { hidden: true, ariaLabel: "The person's place" });
  const frame = h("div", drawn, cursor);
  /** @type {{mark: Mark, place: number[]} | undefined} */
  let aim;
  let shown = "";
  player.element.addEventListener("load", () => {
    const { naturalWidth, naturalHeight } = player.element;
    frame.style.setProperty("--shape", `${naturalWidth / naturalHeight}`);
  });

  /** @param {number[]} [place] Without it, nothing changes. An empty one names nobody. */
  function finish(place) {
    aim = undefined;
    editor.render();
    editor.element.closest("main")?.focus({ preventScroll: true });
    if (place) attempt(() => commands.point(place.map(tidy)));
  }

  frame.addEventListener("click", (event) => {
    if (aim) finish(event.detail ? shareAt(frame, event) : aim.place);
  });
  cursor.addEventListener("keydown", (event) => {
    const nudge = NUDGES[event.key];
    if (!aim || !(nudge || ["Escape", "Delete", "Backspace"].includes(event.key))) return;
    event.preventDefault();
    if (!nudge) return finish(event.key === "Escape" ? undefined : []);
    aim.place = aim.place.map((share, axis) => tidy(share + STRIDE * nudge[axis]));
    put(cursor, aim.place);
  });

  function render() {
    if (aim && !isSame(aim.mark, session.selected)) aim = undefined;
    cursor.hidden = !aim;
    frame.classList.toggle("aiming", !!aim);
    const { marks = [], proposals = [], outlines = [], regions = [] } = session.clip ?? {};
    const isNow = (/** @type {number} */ start, /** @type {number} */ end) =>
      start - 0.05 <= player.time && player.time <= end;
    const pins = [
      ...marks
        .filter((mark) => mark[5].length && isNow(mark[0], mark[1]) && !isSame(mark, aim?.mark))
        .map(([, , label, , , point]) => ({ label, point, text: label })),
      ...proposals
        .filter(({ point, start, end }) => point.length && isNow(start, end))
        .map(({ label, point }) => ({ label, point, text: `${label}?` })),
    ];
    const isOther = (/** @type {string} */ region) =>
      region && regions.includes(commands.region) && region !== commands.region;
    const key = JSON.stringify([pins, outlines, commands.region]);
    if (key === shown) return;
    shown = key;
    fill(
      drawn,
      svg(
        "svg",
        { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
        outlines.map(({ kind, name, shape }) =>
          svg("polygon", {
            class: `${kind}${isOther(name) ? " other" : ""}`,
            points: cornersOf(shape).join(" "),
          }),
        ),
      ),
      outlines.map(
        ({ name, shape }) => name && put(h("span.tag.regions", name), cornersOf(shape)[0]),
      ),
      pins.map(({ label, point, text }) => {
        const pin = h("i.pin", h("span", text));
        pin.style.setProperty("--tone", colourer(editor.names)(label));
        return put(pin, point);
      }),
    );
  }

  return {
    element: h("div.overlay", frame),
    render,
    isAiming: () => !!aim,
    finish,
    /** Let the user place this label's pin. @param {Mark} mark */
    aimAt(mark) {
      aim = { mark, place: mark[5].length ? mark[5] : [0.5, 0.5] };
      editor.render();
      frame.scrollIntoView({ block: "nearest" });
      put(cursor, aim.place).focus({ preventScroll: true });
    },
  };
}
