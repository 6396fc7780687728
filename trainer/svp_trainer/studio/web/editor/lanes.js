// The open clip, as lanes of the timeline.
import { call, pictureUrl } from "../api.js";
import { isSame, UNSURE } from "./edits.js";
import { without } from "./session.js";

/** @typedef {Block & {mark?: Mark, proposal?: Question}} MarkBlock */
/** @typedef {Lane & {region?: string}} MarkLane */

export const GREY = "#8a93a0";
const MOST_ROWS = 4;
const THUMBNAILS_KEPT = 600;

/** @param {LabelName[]} names */
export function colourer(names) {
  const colours = new Map(names.map(({ label, colour }) => [label.toLowerCase(), colour]));
  return (/** @type {string} */ label) => colours.get(label.toLowerCase()) ?? GREY;
}

/**
 * @param {import("./session.js").Session} session @param {Clip} clip @param {LabelName[]} names
 * @returns {MarkLane[]}
 */
export function markLanes(session, clip, names) {
  const colourOf = colourer(names);
  /** @param {Mark} mark @returns {MarkBlock} */
  const blockOf = (mark) => {
    const [start, end, label, step, region] = mark;
    const text = step || `${label === UNSURE ? "unsure" : label}${region && ` · ${region}`}`;
    const isSelected = start === session.selected?.[0] && isSame(mark, session.selected);
    return { start, end, text, mark, isSelected, colour: colourOf(label) };
  };
  const hatched = without(clip.unwatched, session.watchedIn(clip));
  /** @param {Mark[]} marks @param {string} name @param {string} [region] */
  function lanesOf(marks, name, region) {
    const [first = [], ...others] = inRows(marks.filter((mark) => !mark[3]).map(blockOf));
    const steps = inRows(marks.filter((mark) => mark[3]).map(blockOf));
    return [
      { name: region || !first.length ? name : "", blocks: first, hatched },
      ...others.map((blocks) => ({ name: "", blocks, hatched })),
      ...steps.map((blocks) => ({ name: "", blocks })),
    ].map((lane) => ({ ...lane, region, isEditable: true }));
  }
  if (clip.regions.length < 2 || clip.regions.length > MOST_ROWS)
    return lanesOf(clip.marks, "Your labels: drag here, or press a label's key");
  const strays = clip.marks.filter((mark) => !clip.regions.includes(mark[4]));
  return [
    ...clip.regions.flatMap((region) =>
      lanesOf(
        clip.marks.filter((mark) => mark[4] === region),
        region,
        region,
      ),
    ),
    ...(strays.length ? lanesOf(strays, "") : []),
  ];
}

/** @param {Moment} moment @param {LabelName[]} names @returns {Block} */
export const tentative = ({ start, end, label, region }, names) => ({
  start,
  end,
  text: `${label}?${region && ` · ${region}`}`,
  colour: colourer(names)(label),
  isTentative: true,
});

/** To drag one is to accept it. @param {Question[]} proposals @param {LabelName[]} names @returns {Lane[]} */
export function proposalLanes(proposals, names) {
  const blocks = proposals
    .filter(({ label }) => label)
    .map((proposal) => ({ ...tentative(proposal, names), proposal }))
    .sort((one, other) => one.start - other.start);
  return inRows(blocks).map((row) => ({ name: "Proposed", blocks: row, isEditable: true }));
}

/** Those that overlap go in different rows. @param {Block[]} blocks In order of start. */
export function inRows(blocks) {
  /** @type {Block[][]} */
  const rows = [];
  for (const block of blocks) {
    const slack = Math.min(0.5, (block.end - block.start) / 4);
    const free = rows.find((row) => row[row.length - 1].end <= block.start + slack);
    if (free || rows.length === MOST_ROWS) (free ?? rows[MOST_ROWS - 1]).push(block);
    else rows.push([block]);
  }
  return rows;
}

/** They are fetched one at a time, so that only those still in view are asked for.
 * @param {string} clip @param {() => void} onLoad @returns {Lane} */
export function thumbnailLane(clip, onLoad) {
  /** @type {Map<number, HTMLImageElement | undefined>} */
  const pictures = new Map();
  let isFetching = false;

  /** @param {number} time */
  async function fetchPicture(time) {
    isFetching = true;
    if (pictures.size > THUMBNAILS_KEPT) pictures.clear();
    try {
      const picture = new Image();
      picture.src = pictureUrl(await call("clip/thumbnail", { clip, time }));
      await picture.decode();
      pictures.set(time, picture);
    } catch {
      pictures.set(time, undefined); // the player says what is wrong
    }
    isFetching = false;
    onLoad();
  }

  return {
    name: "Pictures",
    pictureAt(time) {
      if (!pictures.has(time) && !isFetching) fetchPicture(time);
      return pictures.get(time);
    },
  };
}

/** Where to go on from, if nothing moves for a while. @param {Motion} motion @param {number} time */
export function afterStillness({ interval, levels }, time) {
  const [margin, shortest] = [Math.round(2 / interval), Math.round(5 / interval)];
  const here = Math.floor(time / interval);
  let next = Math.max(here - margin, 0);
  while (next < levels.length && !levels[next]) next++;
  return next - here > shortest ? (next - margin) * interval : time;
}
