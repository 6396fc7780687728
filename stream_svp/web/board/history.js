// What has happened: one row for each incident. It holds still until it is asked to refresh.
import { field, fill, h, select } from "../shared/dom.js";
import { button, empty, failed } from "../shared/feedback.js";
import { dateAndTime, duration, plain } from "../shared/words.js";
import { request } from "./api.js";

/** @import { Room, Row } from "./types.js" */

/** @type {Record<string, string>} */
const OUTCOMES = {
  ended: "",
  left: "Went out of sight",
  answered: "Still going on",
  wrong: "Marked as wrong",
};

/** @type {Record<string, (row: Row) => Child>} */
const COLUMNS = {
  When: (row) => dateAndTime(row.start),
  Room: (row) => h("b", row.title),
  What: (row) => (row.kind === "gap" ? plain(`not watched: ${row.text}`) : plain(row.text)),
  For: (row) => [duration(row.seconds), remark(OUTCOMES[row.outcome] ?? plain(row.outcome))],
  Told: ({ told, not_reached }) => [
    told.length > 0 && told.join(", "),
    not_reached.length > 0 && h("p", h("small.bad", `Not reached: ${not_reached.join(", ")}`)),
  ],
  Answered: ({ answered_at, answered_by, rang_at, note }) =>
    answered_at && [
      `${answered_by || "Someone"}, after ${duration(answered_at - (rang_at ?? answered_at))}`,
      remark(note),
    ],
};

/** @param {string | undefined} text */
const remark = (text) => (text ? h("p", h("small", text)) : null);

/** @param {Room[]} rooms */
export function historyScreen(rooms) {
  /** @type {[string, string][]} */
  const titles = rooms.map((room) => [room.camera, room.title]);
  const camera = select("Room", [["", "All rooms"], ...titles]);
  const kind = select("Show", [
    ["alarm", "Alarms"],
    ["gap", "Time not watched"],
    ["all", "Everything"],
  ]);
  const [from, to] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const results = h("div.card.stack");
  const search = () =>
    `${new URLSearchParams({ camera: camera.value, kind: kind.value, from: from.value, to: to.value })}`;

  async function load() {
    const asked = search();
    const content = await request(`history?${asked}`)
      .then(async (response) => table(await response.json()))
      .catch((error) => failed(error, load));
    if (asked === search()) fill(results, content);
  }

  async function download() {
    const response = await request(`history.csv?${search()}`, undefined, 60);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: "history.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  load();
  return h(
    "section.history.stack",
    h(
      "div.row.bottom",
      { onchange: load },
      [field("Room", camera), field("Show", kind), field("From", from), field("To", to)],
      h("div.row", button("Refresh", load), button("Download CSV", download)),
    ),
    results,
  );
}

/** @param {{ rows: Row[], has_more: boolean }} answer */
function table({ rows, has_more }) {
  if (!rows.length) return empty("tick", "Nothing to show", "The history is kept for 90 days.");
  /** @param {Row} row */
  const cells = (row) =>
    Object.entries(COLUMNS).map(([heading, content]) => {
      const cell = h("td", h("div", content(row)));
      cell.dataset.heading = heading;
      return cell;
    });
  const headings = Object.keys(COLUMNS).map((heading) => h("th", heading));
  const lines = rows.map((row) => h("tr", cells(row)));
  return [
    h("table", h("thead", h("tr", headings)), h("tbody", lines)),
    has_more && h("p.muted", `These are the latest ${rows.length}. The CSV file has them all.`),
  ];
}
