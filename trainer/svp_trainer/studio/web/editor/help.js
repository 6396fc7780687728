// The list of keys that `?` shows.
import { ask } from "/shared/dialog.js";
import { h } from "/shared/dom.js";

const HELP = [
  ["Space", "Play or pause"],
  ["← →", "One frame; with Shift, one second"],
  ["Page Up, Page Down", "One minute"],
  ["↑ ↓", "Select the previous or next label"],
  ["1 to 9", "Start a label, and again to end it"],
  ["0", "The same for time that you are unsure of"],
  ["Shift and 1 to 9", "A step of the action begins here"],
  ["I, O", "Move the selected label's start or end here"],
  ["W", "Say who the selected label is about"],
  ["R", "The next region, for new labels"],
  ["Delete", "Remove the selected label"],
  ["Ctrl Z, Ctrl Y", "Undo, redo"],
  ["+ −", "Zoom the timeline, as the mouse wheel does"],
  [", .", "Slower, faster"],
  ["S", "Skip stillness, or stop skipping it"],
  ["D", "Done: nothing else happens in this clip"],
  ["J, K", "Next or previous in the list"],
  ["Y, N", "Answer the question above the picture"],
  ["Esc", "Drop a label that has been started"],
];

export function showHelp() {
  const rows = HELP.map(([keys, meaning]) => [h("dt", h("kbd", keys)), h("dd", meaning)]);
  return ask("Keys", h("dl.keys", rows), "Close");
}
