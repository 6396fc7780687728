const LEAD_IN = 2; // seconds
const CLOSEUP = 20;
const player = document.querySelector("video");
const caption = document.querySelector("#caption");
const closeup = document.querySelector("#closeup");
const sections = document.querySelectorAll("section");
let stopAt = Infinity;

function play(section, start, end = Infinity) {
  document.querySelector(".playing")?.classList.remove("playing");
  section.classList.add("playing");
  closeup.replaceChildren(section.querySelector(".lanes").cloneNode(true));
  closeup.querySelector(".ticks").remove();
  caption.textContent = section.querySelector("h3").textContent;
  stopAt = end;
  showTime(start);
  player.hidden = !section.dataset.url;
  if (player.hidden) return;
  player.onloadedmetadata = () => {
    player.currentTime = start;
    player.play().catch(() => {}); // a later click interrupts it; real faults come as "error"
  };
  if (player.getAttribute("src") !== section.dataset.url) player.src = section.dataset.url;
  else if (player.readyState) player.onloadedmetadata();
}

function showTime(time) {
  for (const line of document.querySelectorAll(".playing .playhead, aside .playhead")) {
    line.setAttribute("transform", `translate(${time})`);
  }
  const seconds = Number(document.querySelector(".playing").dataset.seconds);
  const width = Math.min(CLOSEUP, seconds);
  const left = Math.min(Math.max(time - width / 3, 0), seconds - width);
  for (const lane of closeup.querySelectorAll("svg")) {
    lane.setAttribute("viewBox", `${left} 0 ${width} 100`);
  }
}

player.addEventListener("timeupdate", () => {
  showTime(player.currentTime);
  if (player.currentTime > stopAt) {
    player.pause();
    stopAt = Infinity;
  }
});
player.addEventListener("error", () => {
  const path = decodeURIComponent(player.getAttribute("src"));
  caption.textContent = `Cannot play ${path}. The page and its videos must stay where they were.`;
});

for (const row of document.querySelectorAll("tr[data-video]")) {
  const { video, start, end } = row.dataset;
  row.onclick = () => play(sections[video], Math.max(start - LEAD_IN, 0), Number(end) + LEAD_IN);
  row.onkeydown = (event) => event.key === "Enter" && row.click();
}
for (const section of sections) {
  for (const lane of section.querySelectorAll("svg")) {
    lane.onclick = (event) => {
      const box = lane.getBoundingClientRect();
      play(section, ((event.clientX - box.left) / box.width) * section.dataset.seconds);
    };
  }
}
