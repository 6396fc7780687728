import { seekableSource } from "./downloading.js";
import { Timeline } from "./timeline.js";

const LEAD_IN_SECONDS = 2;
const CLOSEUP_SECONDS = 20;

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) =>
  /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
const [panel, caption, notice] = ["aside", "#caption", "#notice"].map((name) => all(name)[0]);
const player = /** @type {HTMLVideoElement} */ (all("video")[0]);
const [sections, rows] = [all("section"), all("tr[data-video]")];
const closeup = new Timeline({
  seek(time) {
    if (player.readyState) player.currentTime = time;
    showTime(time);
  },
});
let request = new AbortController(); // of the latest click; the next one cancels it
let loadedUrl = "";
/** @type {{start: number, end: number} | undefined} What to play, once the player has the video. */
let cue;
/** @type {HTMLElement | undefined} */
let opener;

/** @param {HTMLElement} section @param {HTMLElement} control @param {number} start */
async function play(section, control, start, end = Infinity) {
  stop();
  request = new AbortController();
  const { signal } = request;
  const { url, seconds } = section.dataset;
  opener = control;
  control.classList.add("chosen");
  section.classList.add("playing");
  panel.classList.add("open");
  caption.textContent = all("h3", section)[0].textContent;
  notice.textContent = url ? "" : "This recording has no picture to play.";
  closeup.setLanes(all("svg", section).map(laneOf), Number(seconds));
  closeup.show(start - CLOSEUP_SECONDS / 3, CLOSEUP_SECONDS);
  showTime(start);
  player.hidden = !url;
  control.scrollIntoView({ block: "nearest" }); // on a phone, the panel may now cover it
  if (!url) return;
  try {
    if (url !== loadedUrl) {
      unload();
      const source = await seekableSource(url, signal, () => {
        notice.textContent = "Downloading the video…";
      });
      if (signal.aborted) return;
      player.src = source;
      loadedUrl = url;
    }
    notice.textContent = "";
    cue = { start, end };
    if (player.readyState) playCue();
  } catch (error) {
    if (!signal.aborted) fail(url, /** @type {Error} */ (error).message);
  }
}

/** The page's lanes are SVG, so that it can be read and printed with no script.
 * @param {Element} svg @returns {import("./timeline_drawing.js").Lane} */
function laneOf(svg) {
  /** @param {Element} shape @param {string} name */
  const value = (shape, name) => shape.getAttribute(name) ?? "";
  const blocks = all("rect", svg).map((rect) => {
    const [start, length] = [Number(value(rect, "x")), Number(value(rect, "width"))];
    return {
      start,
      end: start + length,
      colour: value(rect, "fill"),
      text: value(rect, "data-text"),
    };
  });
  const areas = all("polygon", svg).map((area) => ({
    points: value(area, "points"),
    colour: value(area, "fill"),
  }));
  return { name: value(svg, "class"), blocks, areas };
}

function playCue() {
  if (!cue) return;
  player.currentTime = cue.start;
  player.play().catch(() => {}); // a later click interrupts it; real faults come as "error"
}

function stop() {
  request.abort();
  cue = undefined;
  player.pause();
  document.querySelector(".playing")?.classList.remove("playing");
  opener?.classList.remove("chosen");
}

function unload() {
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  loadedUrl = "";
}

/** @param {string} url @param {string} advice */
function fail(url, advice) {
  request.abort();
  unload();
  player.hidden = true;
  notice.textContent = `Cannot play ${url.replaceAll("%20", " ")}. ${advice}`;
}

function closePanel() {
  stop();
  panel.classList.remove("open");
  opener?.focus({ preventScroll: true });
}

/** @param {number} time */
function showTime(time) {
  for (const line of all(".playing .playhead"))
    line.setAttribute("transform", `translate(${time})`);
  closeup.setTime(time);
}

/** @param {HTMLFormElement} form */
function filterMistakes(form) {
  const [kind, label, video] = [...new FormData(form).values()].map(String);
  for (const row of rows) {
    const name = all(".video", row)[0].textContent?.toLowerCase();
    const isKept = ["", row.dataset.kind].includes(kind) && ["", row.dataset.label].includes(label);
    row.hidden = !(isKept && name?.includes(video.toLowerCase()));
  }
  all("output")[0].textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

all("#closeup")[0].append(closeup.element);
for (const form of document.forms) {
  form.addEventListener("input", () => filterMistakes(form));
  form.addEventListener("submit", (event) => event.preventDefault());
}
player.addEventListener("loadedmetadata", playCue);
player.addEventListener("timeupdate", () => {
  if (!cue || !player.readyState) return;
  showTime(player.currentTime);
  if (player.currentTime > cue.end) {
    player.pause();
    cue.end = Infinity;
  }
});
player.addEventListener("error", () => {
  if (cue) fail(loadedUrl, "The page and its videos must stay where they were written.");
  else unload();
});
all("#close")[0].addEventListener("click", closePanel);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && panel.classList.contains("open")) closePanel();
});

for (const row of rows) {
  const [video, start, end] = [row.dataset.video, row.dataset.start, row.dataset.end].map(Number);
  row.addEventListener("click", () => {
    play(sections[video], row, Math.max(start - LEAD_IN_SECONDS, 0), end + LEAD_IN_SECONDS);
  });
  row.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault(); // or Space would scroll as well
    row.click();
  });
}
for (const section of sections) {
  const [button] = all("button", section);
  button.addEventListener("click", () => play(section, button, 0));
  for (const lane of all("svg", section)) {
    lane.addEventListener("click", (event) => {
      const box = lane.getBoundingClientRect();
      play(
        section,
        lane,
        ((event.clientX - box.left) / box.width) * Number(section.dataset.seconds),
      );
    });
  }
}
