import { svg } from "./dom.js";

const PATHS = {
  watch: "M3 12c4-8 14-8 18 0-4 8-14 8-18 0zM9.5 12a2.5 2.5 0 105 0 2.5 2.5 0 00-5 0",
  cameras: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  label: "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
  train: "M11 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v4M17 5h4",
  review: "M4 13l3-8h10l3 8v6H4zM4 13h5l1 2h4l1-2h5",
  live: "M12 12h.01M8.5 8.5a5 5 0 000 7M15.5 8.5a5 5 0 010 7M5.5 5.5a9 9 0 000 13M18.5 5.5a9 9 0 010 13",
  play: "M8 5l11 7-11 7z",
  pause: "M8 5v14M16 5v14",
  back: "M17 7l-7 5 7 5zM7 7v10",
  forward: "M7 7l7 5-7 5zM17 7v10",
  previous: "M14 6l-6 6 6 6",
  next: "M10 6l6 6-6 6",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 010 10h-3",
  redo: "M16 5l4 4-4 4M20 9H10a5 5 0 000 10h3",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  tick: "M5 13l4 4L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  bin: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
  pencil: "M4 20l1-4L16 5l3 3L8 19z",
  keys: "M3 7h18v11H3zM7 11h.01M12 11h.01M17 11h.01M8 15h8",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
  warning: "M12 4l9 16H3zM12 10v4M12 17h.01",
  lock: "M6 11h12v9H6zM8 11V8a4 4 0 018 0v3",
  bell: "M6 17v-6a6 6 0 0112 0v6M4 17h16M10 20h4",
  silent: "M4 9h3l5-4v14l-5-4H4zM16 9l5 6M21 9l-5 6",
  blind: "M3 12c4-8 14-8 18 0-4 8-14 8-18 0zM5 20L19 4",
  standing: "M10 5a2 2 0 104 0 2 2 0 00-4 0M12 9v6M8 13l4-4 4 4M9 21l3-6 3 6",
  lying: "M3 14a2 2 0 104 0 2 2 0 00-4 0M9 15h6l3-3 3 4M9 15l3-5M3 20h18",
  bed: "M3 6v13M3 16h18v3M21 16v-3a3 3 0 00-3-3h-7v6M7 12h.01",
  door: "M6 20V4h12v16M3 20h18M14 12h.01",
};

/** @typedef {keyof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
