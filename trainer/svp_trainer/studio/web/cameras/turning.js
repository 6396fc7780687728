// Making a camera's picture upright, which a model of people needs.

import { fill, h } from "/shared/dom.js";
import { button, notice } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";

/** @param {Camera} camera @param {() => unknown} onTurned */
export function turnOffer({ name, rotate }, onTurned) {
  const turn = (/** @type {number} */ by) =>
    call("camera/turn", { camera: name, before: rotate, by }).finally(onTurned);
  const offer = h("div");
  let offered = 0;
  return {
    offer,
    button: button([icon("redo"), "Turn the picture"], () => turn(90)),
    /** The offer stays, for someone who comes back to the page. @param {Postures | null | undefined} postures */
    see(postures) {
      if (!postures?.turnBy || postures.turnBy === offered) return;
      offered = postures.turnBy;
      const way = offered === 180 ? "upside down" : "sideways";
      const text = h("p.grow", `People seem to stand ${way}, so falls would be missed.`);
      const accept = button("Turn it upright", () => turn(offered), "primary");
      fill(offer, notice("warn", h("div.row.status", text, accept)));
    },
  };
}
