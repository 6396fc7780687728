// The live picture with its actors and, beneath, the label distribution and the parse.

import { fill, h, sleep } from "/shared/dom.js";
import { busy, failed, notice, sentence } from "/shared/feedback.js";
import { Timeline } from "../../../evaluation/report/timeline.js";
import { call, pictureUrl } from "../api.js";
import { colourer, GREY, inRows } from "../editor/lanes.js";

const SHOWN = 45; // seconds
const SPARE_COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5cc6"];

const PAGE = crypto.randomUUID(); // a page that turns to another camera lets go of the last

/**
 * @param {string} camera @param {Element} overlay @param {AbortSignal} signal
 * @param {object} options
 * @param {LabelName[]} [options.names] Without them, the model's workings are not shown.
 * @param {(live: LivePicture) => void} options.onPicture
 * @param {() => boolean} [options.isWanted] Whether it goes on while the page is hidden.
 */
export function liveView(camera, overlay, signal, { names: known, onPicture, isWanted }) {
  const names = known ?? [];
  const picture = h("img", { alt: `What ${camera} sees`, draggable: false });
  const [actors, cover, meters, problems] = [
    h("div.actors"),
    h("div.cover"),
    h("div.meters"),
    h("div"),
  ];
  const frame = h("div.frame", { hidden: true }, picture, actors, overlay);
  const timeline = new Timeline();
  const readout = h(
    "div.desk.stack",
    { hidden: true },
    problems,
    known && [meters, timeline.element],
  );
  picture.addEventListener("load", () =>
    frame.style.setProperty("--shape", `${picture.naturalWidth / picture.naturalHeight}`),
  );

  /** @param {LivePicture} live */
  function show({ time, picture: jpeg = "", actions, views, problems: texts }) {
    const labels = [...new Set(views.flatMap(({ degrees }) => Object.keys(degrees)))].sort();
    const colourOf = (/** @type {string} */ label) => {
      const colour = colourer(names)(label);
      return colour === GREY
        ? SPARE_COLOURS[(names.length + labels.indexOf(label)) % SPARE_COLOURS.length]
        : colour;
    };
    picture.src = pictureUrl(jpeg);
    [frame.hidden, readout.hidden] = [false, !known && !texts.length];
    fill(cover);
    fill(
      problems,
      texts.map((text) => notice("warn", sentence(text))),
    );
    fill(
      actors,
      views.flatMap(({ region, actors }) =>
        actors.map(({ actor, box }) => {
          const doing = actions.filter(
            (a) => a.end === null && a.actor === actor && a.region === region,
          );
          return actorBox(box, [`Person ${actor}`, ...doing.map(({ label }) => label)].join(" · "));
        }),
      ),
    );
    fill(
      meters,
      !views.length && !texts.length && h("p.row.muted", h("i.spinner"), "Loading the model…"),
      views.flatMap(({ region, degrees }) =>
        Object.entries(degrees).map(([label, value]) => {
          const bar = h("progress", { value, ariaLabel: label });
          bar.style.setProperty("--accent", colourOf(label));
          return h("div", h("small", region ? `${region}: ${label}` : label), bar);
        }),
      ),
    );
    const lanes = views.flatMap(({ region }) => {
      const blocks = actions
        .filter((action) => action.region === region)
        .map(({ label, start, end }) => ({
          start: start - time,
          end: (end ?? time) - time,
          text: label,
          colour: colourOf(label),
          isTentative: end === null,
        }))
        .sort((one, other) => one.start - other.start);
      const [first = [], ...others] = inRows(blocks);
      const name = region || "What it reports";
      return [{ name, blocks: first }, ...others.map((row) => ({ name: "", blocks: row }))];
    });
    timeline.setLanes(lanes, SHOWN);
    timeline.show(-SHOWN, SHOWN);
  }

  async function watch() {
    fill(cover, busy("Connecting…"));
    try {
      for (let after = 0; !signal.aborted; ) {
        // A hidden page waits, so that the server lets go of the camera.
        while (document.hidden && !isWanted?.() && !signal.aborted) await sleep(0.5);
        if (signal.aborted) return;
        const live = await call("camera/picture", { camera, after, page: PAGE });
        if (live.lost) fill(cover, busy(`${sentence(live.lost)} Trying again…`));
        else if (live.picture && live.time !== after) {
          show(live);
          onPicture(live);
        }
        after = live.time;
      }
    } catch (error) {
      [frame.hidden, readout.hidden] = [true, true];
      fill(cover, failed(error, watch, "No picture"));
    }
  }

  watch();
  return h("div.editor", h("div.stage", frame, cover), readout);
}

/** @param {number[]} box @param {string} text */
function actorBox([left, top, right, bottom], text) {
  const element = h("div", h("span", text));
  element.style.inset = [top, 1 - right, 1 - bottom, left]
    .map((share) => `${100 * share}%`)
    .join(" ");
  return element;
}
