// The walk test. Places are marked beforehand, so that one person can do it alone, and so that
// a place where the camera notices nothing at all still gets its answer.

import { counted, fill, h } from "/shared/dom.js";
import { attempt, button, empty, notice } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { call } from "../api.js";
import { shareAt, tidy } from "../cameras/geometry.js";
import { liveView } from "../cameras/live_view.js";
import { turnOffer } from "../cameras/turning.js";
import { link, rebuild } from "../routing.js";

const MAX_PLACES = 30;
const NEAR = 0.04; // of the picture, around a person's box
const OUTCOMES = { seen: "Seen", bed: "Taken for a bed", unseen: "Not seen", waiting: "To try" };
const ADVICE =
  "Where nobody was seen, no alarm would ring. Move the camera until it sees a whole body in that place, or give it more light. Then check again.";

/** @typedef {Omit<Place, "outcome"> & {outcome: Place["outcome"] | "waiting"}} Pin */

/** @param {Pin[]} places */
export const walkSummary = (places) =>
  `Seen in ${places.filter(({ outcome }) => outcome === "seen").length} of ${counted(places.length, "place")}`;

/** @type {ScreenBuilder} */
export async function walkScreen(query, signal) {
  const [cameras, walks] = await Promise.all([call("cameras"), call("walks")]);
  const camera = cameras.find(({ name }) => name === query.get("camera"));
  const back = (style = "plain") => h(`a.button.${style}`, { href: link("watch") }, "Go on");
  if (!camera?.seesPeople) {
    const text = "The walk test needs a camera with a model of people.";
    return h("div.page", empty("standing", "Nothing to check", text, back()));
  }
  const { name } = camera;
  /** @type {Pin[]} */ let pins = Object.hasOwn(walks, name) ? walks[name] : [];
  /** @type {"marking" | "walking" | "done"} */ let stage = pins.length ? "done" : "marking";
  /** @type {Postures | null} Null until the networks are ready. */ let postures = null;
  const [overlay, card, turn] = [
    h("div.shapes.places"),
    h("section.card.stack"),
    turnOffer(camera, rebuild),
  ];

  /** @param {LivePicture} live */
  function see(live) {
    const picture = () => JSON.stringify([pins, !postures, postures?.needsFall]);
    const before = picture();
    postures = live.postures ?? null;
    turn.see(postures);
    for (const { box, outcome } of stage === "walking" ? (postures?.down ?? []) : []) {
      const [left, top, right, bottom] = box;
      const middle = { x: tidy((left + right) / 2), y: tidy((top + bottom) / 2) };
      const distance = (/** @type {Pin} */ { x, y }) => Math.hypot(x - middle.x, y - middle.y);
      const [nearest] = pins
        .filter(({ x, y }) => Math.max(left - x, x - right, top - y, y - bottom) < NEAR)
        .sort((one, other) => distance(one) - distance(other));
      if (nearest)
        nearest.outcome = outcome; // the latest word counts, as it would for an alarm
      else if (outcome === "seen" && pins.length < MAX_PLACES) pins.push({ ...middle, outcome });
    }
    if (picture() !== before) render();
  }

  overlay.addEventListener("click", (event) => {
    if (stage === "done" || event.target !== overlay || pins.length >= MAX_PLACES) return;
    const [x, y] = shareAt(overlay, event).map(tidy);
    pins.push({ x, y, outcome: "waiting" });
    render();
  });

  /** @param {"marking" | "walking"} next */
  function begin(next) {
    [stage, pins] = [next, pins.map((pin) => ({ ...pin, outcome: "waiting" }))];
    render();
  }

  async function finish() {
    const places = pins.map(({ outcome, ...at }) => ({
      ...at,
      outcome: outcome === "waiting" ? "unseen" : outcome,
    }));
    await call("walk/save", { camera: name, places });
    [stage, pins] = ["done", places];
    render();
  }

  /** @param {Pin} pin @param {number} index */
  function marker(pin, index) {
    const element = h(`button.place.${pin.outcome}`, `${index + 1} ${OUTCOMES[pin.outcome]}`);
    element.disabled = stage === "done" || pin.outcome !== "waiting";
    element.title = element.disabled ? "" : "Remove this place";
    element.onclick = () => attempt(() => pins.splice(index, 1) && render());
    Object.assign(element.style, { left: `${100 * pin.x}%`, top: `${100 * pin.y}%` });
    return element;
  }

  function instructions() {
    if (stage === "marking") {
      const start = button([icon("play"), "Start the test"], () => begin("walking"), "primary");
      start.disabled = !postures;
      const wait = "Getting ready. The first time, this fetches about 400 MB.";
      return [
        h("h2", "Mark a few places"),
        h(
          "p",
          "Click the floor in the picture wherever someone might fall: by the bed, by the door, and in the far corner.",
        ),
        h(
          "p.muted",
          "A place that is not in the picture cannot be watched, so move the camera first.",
        ),
        postures ? h("div.row", start) : h("p.row.tight.muted", h("i.spinner"), h("span", wait)),
      ];
    }
    if (stage === "walking")
      return [
        h("h2", "Lie down in each place"),
        h(
          "p",
          "Walk there, lie down gently, and keep still for 20 seconds. Then get up, and go to the next. Do not fall.",
        ),
        h(
          "p.muted",
          "Ask someone who can get up easily. Leave this page open. If it is watching already, a long stay on the floor rings a real alarm.",
        ),
        h("b", { role: "status" }, `${walkSummary(pins)} so far`),
        h("div.row", button("Finish", finish, "primary")),
      ];
    const has = (/** @type {string} */ outcome) => pins.some((pin) => pin.outcome === outcome);
    const inBed =
      "Where it takes someone to be in bed, no alarm rings. If that place is floor, move the camera, or shrink the zone named bed.";
    return [
      h("h2", pins.length ? walkSummary(pins) : "Nobody was seen on the floor"),
      (has("unseen") || !pins.length) && notice("warn", ADVICE),
      has("bed") && notice("warn", inBed),
      h("p.muted", "Check it again at night, and whenever the camera or the furniture has moved."),
      h(
        "div.row",
        back("primary"),
        button("Check again", () => begin("marking")),
      ),
    ];
  }

  function render() {
    const needsFall =
      "The network that tells the floor from a bed is missing. Until it has been fetched, the alarm rings only if the fall itself is seen.";
    overlay.classList.toggle("marking", stage !== "done");
    fill(overlay, pins.map(marker));
    fill(card, instructions(), postures?.needsFall && notice("warn", needsFall));
  }

  render();
  const view = liveView(name, overlay, signal, {
    onPicture: see,
    isWanted: () => stage === "walking",
  });
  return h(
    "div.page.wide.stack",
    h("a.back", { href: link("watch") }, icon("previous"), "Watch"),
    h("div.row", h("h1.grow", `Check where ${name} points`), turn.button),
    turn.offer,
    h("div.camera", view, card),
  );
}
