// The row of controls between the picture and the timeline.

import { fill, h, select } from "/shared/dom.js";
import { button, iconButton, repeating } from "/shared/feedback.js";
import { icon } from "/shared/icons.js";
import { clock } from "../../../evaluation/report/timeline_drawing.js";
import { rebuild } from "../routing.js";
import { SPEEDS } from "./commands.js";
import { showHelp } from "./help.js";
import { canRetrace } from "./history.js";
import { askRate } from "./rate.js";

/** @param {import("./editor.js").Editor} editor */
export function transport(editor) {
  const { player, commands, session } = editor;
  const play = repeating(button(null, () => commands.togglePlay(), "primary.square"));
  const [time, length] = [h("b.now"), h("small")];
  const speeds = SPEEDS.map((speed) => /** @type {[string, string]} */ ([`${speed}`, `${speed}×`]));
  const speed = select("Speed", speeds, "1", (value) => commands.setSpeed(Number(value)));
  const rate = button(null, () => askRate(rebuild, session), "quiet");
  rate.title = "Change the frame rate";
  const skip = button("Skip stillness", () => commands.toggleSkipping(), "quiet");
  const undo = repeating(iconButton("undo", "Undo (Ctrl Z)", () => commands.retrace("undo")));
  const redo = repeating(iconButton("redo", "Redo (Ctrl Y)", () => commands.retrace("redo")));

  function showTime() {
    time.textContent = clock(player.time, 2);
    const title = player.isPlaying ? "Pause" : "Play";
    if (play.ariaLabel === title) return;
    play.ariaLabel = title;
    fill(play, icon(player.isPlaying ? "pause" : "play"));
  }

  return {
    element: h(
      "div.transport",
      h(
        "div.row",
        repeating(iconButton("back", "One frame back (←)", () => player.step(-1))),
        play,
        repeating(iconButton("forward", "One frame on (→)", () => player.step(1))),
        h("p.clock", time, length),
        speed,
        rate,
      ),
      h(
        "div.row",
        skip,
        repeating(iconButton("minus", "Zoom out (−)", () => editor.timeline.zoom(0.5))),
        repeating(iconButton("plus", "Zoom in (+)", () => editor.timeline.zoom(2))),
        undo,
        redo,
        iconButton("keys", "Keys (?)", showHelp),
      ),
    ),
    showTime,
    render() {
      showTime();
      length.textContent = ` / ${clock(player.seconds)}`;
      speed.value = `${player.speed}`;
      rate.hidden = !session.clip?.rate;
      rate.textContent = `${session.clip?.rate} fps`;
      skip.ariaPressed = `${editor.skipsStillness}`;
      undo.disabled = !canRetrace("undo");
      redo.disabled = !canRetrace("redo");
    },
  };
}
