// A tile for each room. They keep the order of the settings, so that each is always in its place.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { blindness, duration, plain, STATES, stateText } from "../shared/words.js";
import { askAboutRoom, askToAnswer } from "./dialogs.js";
import { arrange } from "./steady.js";

/** @import { Room, Row, State } from "./types.js" */

const FEW = 12;

export const tiles = h("section.tiles", { ariaLabel: "Rooms" });
/** @type {Map<string, HTMLButtonElement>} By camera. */
let shown = new Map();

/** @param {State} state */
export function showTiles(state) {
  shown = new Map(state.rooms.map((room) => [room.camera, updated(room, state)]));
  tiles.classList.toggle("few", state.rooms.length <= FEW);
  arrange(tiles, [...shown.values()]);
}

/** @param {Room} room @param {State} state */
function updated(room, { time, alarms, answered }) {
  /** @param {{ camera: string }} one */
  const isHere = ({ camera }) => room.views.includes(camera);
  const tile = shown.get(room.camera) ?? h("button.tile.steady");
  const lines = [...details(room, time), ...answered.filter(isHere).map(answerText)];
  const content = [
    h("b", room.title),
    h("span.sight", icon(STATES[room.state][1]), h("span", stateText(room))),
    lines.map((line) => h("small", line)),
  ];
  const alarm = alarms.find(isHere);
  tile.onclick = () => (alarm ? askToAnswer("acknowledge", alarm) : askAboutRoom(room, lines));
  tile.classList.toggle("rings", Boolean(alarm));
  tile.dataset.state = room.state;
  const text = [room.title, stateText(room), ...lines].join(", ");
  if (tile.title !== text) fill(Object.assign(tile, { title: text }), content);
  return tile;
}

/** @param {Row} row */
const answerText = ({ answered_by, note }) =>
  `${answered_by || "Someone"} answered${note && `: ${note}`}`;

/** @param {Room} room @param {number} now */
function details({ since, people, paused_until, ...room }, now) {
  const crowd = people && people > 1 ? ` · ${people} people` : "";
  const lines = [
    paused_until ? `${duration(paused_until - now + 59)} left` : duration(now - since) + crowd,
    room.state === "blind" && !room.regions.length && blindness(room.reason),
    room.is_turned && "The camera was turned",
    ...room.regions.map((region) => `${plain(region.name)}: ${stateText(region).toLowerCase()}`),
  ];
  return lines.filter((line) => typeof line === "string");
}
