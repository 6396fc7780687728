const LEAD_IN_SECONDS = 2;
const CLOSEUP_SECONDS = 20;
const MAX_DOWNLOAD_MB = 500;
const panel = document.querySelector("aside");
const player = document.querySelector("video");
const caption = document.querySelector("#caption");
const notice = document.querySelector("#notice");
const closeup = document.querySelector("#closeup");
const sections = document.querySelectorAll("section");
let request = new AbortController(); // of the latest click; the next one cancels it
let loadedUrl = null;
let cue = null; // the start and end to play, once the player has that video
let opener = null;

async function play(section, control, start, end = Infinity) {
  stop();
  const { signal } = (request = new AbortController());
  const { url } = section.dataset;
  opener = control;
  control.classList.add("chosen");
  section.classList.add("playing");
  panel.classList.add("open");
  caption.textContent = section.querySelector("h3").textContent;
  notice.textContent = url ? "" : "This recording has no picture to play.";
  closeup.replaceChildren(section.querySelector(".lanes").cloneNode(true));
  closeup.querySelector(".marks").remove();
  showTime(start);
  player.hidden = !url;
  control.scrollIntoView({ block: "nearest" }); // on a phone, the panel may now cover it
  if (!url) return;
  try {
    if (url !== loadedUrl) {
      unload();
      const source = await seekableSource(url, signal);
      if (signal.aborted) return;
      player.src = source;
      loadedUrl = url;
    }
    notice.textContent = "";
    cue = { start, end };
    if (player.readyState) playCue();
  } catch (error) {
    if (!signal.aborted) fail(url, error.message);
  }
}

// A browser cannot seek in a video from a server that sends only whole files, such as
// `python -m http.server`. It can seek in a copy that the page has downloaded.
async function seekableSource(url, signal) {
  if (!location.protocol.startsWith("http")) return url;
  const response = await fetch(url, { headers: { Range: "bytes=0-0" }, cache: "no-store", signal });
  if (response.status === 206) return url;
  if (!response.ok) {
    throw new Error(
      `The server answered ${response.status}. Serve a folder that holds both the page and its videos.`,
    );
  }
  const tooLarge = new Error(
    `This server sends only whole files, and the video is over ${MAX_DOWNLOAD_MB} MB. ` +
      "Open the page as a file, or use a server that supports range requests.",
  );
  if (response.headers.get("Content-Length") > MAX_DOWNLOAD_MB * 1e6) throw tooLarge;
  notice.textContent = "Downloading the video…";
  const reader = response.body.getReader();
  const chunks = [];
  for (let bytes = 0, read; !(read = await reader.read()).done; chunks.push(read.value)) {
    bytes += read.value.length;
    if (bytes > MAX_DOWNLOAD_MB * 1e6) throw tooLarge;
  }
  return URL.createObjectURL(new Blob(chunks));
}

function playCue() {
  if (!cue) return;
  player.currentTime = cue.start;
  player.play().catch(() => {}); // a later click interrupts it; real faults come as "error"
}

function stop() {
  request.abort();
  cue = null;
  player.pause();
  document.querySelector(".playing")?.classList.remove("playing");
  opener?.classList.remove("chosen");
}

function unload() {
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  loadedUrl = null;
}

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

function showTime(time) {
  for (const line of document.querySelectorAll(".playing .playhead, aside .playhead")) {
    line.setAttribute("transform", `translate(${time})`);
  }
  const seconds = Number(document.querySelector(".playing").dataset.seconds);
  const width = Math.min(CLOSEUP_SECONDS, seconds);
  const left = Math.min(Math.max(time - width / 3, 0), seconds - width);
  for (const lane of closeup.querySelectorAll("svg")) {
    lane.setAttribute("viewBox", `${left} 0 ${width} 100`);
  }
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
document.querySelector("#close").addEventListener("click", closePanel);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && panel.classList.contains("open")) closePanel();
});

for (const row of document.querySelectorAll("tr[data-video]")) {
  const { video, start, end } = row.dataset;
  row.addEventListener("click", () => {
    play(sections[video], row, Math.max(start - LEAD_IN_SECONDS, 0), Number(end) + LEAD_IN_SECONDS);
  });
  row.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault(); // or Space would scroll as well
    row.click();
  });
}
for (const section of sections) {
  const button = section.querySelector("button");
  button.addEventListener("click", () => play(section, button, 0));
  for (const lane of section.querySelectorAll("svg")) {
    lane.addEventListener("click", (event) => {
      const box = lane.getBoundingClientRect();
      play(section, lane, ((event.clientX - box.left) / box.width) * section.dataset.seconds);
    });
  }
}
