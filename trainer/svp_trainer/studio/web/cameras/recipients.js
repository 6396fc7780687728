// The dialogs for someone who is told of alarms.

import { ask } from "/shared/dialog.js";
import { field, fill, h, select } from "/shared/dom.js";
import { call } from "../api.js";

/** @typedef {() => {fields: Child, url: () => string}} Service */

/** @param {{value?: string, maxLength?: number, placeholder?: string}} [more] */
const input = (more) =>
  Object.assign(h("input", { required: true, autocomplete: "off", spellcheck: false }), more);

/** A service that needs two codes. @param {string} help @param {string[]} titles
 * @param {(codes: string[]) => string} url @returns {Service} */
const withCodes = (help, titles, url) => () => {
  const inputs = titles.map(() => input());
  return {
    fields: [h("p", help), titles.map((title, at) => field(title, inputs[at]))],
    url: () => url(inputs.map(({ value }) => value.trim())),
  };
};

/** Anyone who knows a topic can read it, so it is made here, and is not easy to guess. @type {Service} */
function ntfy() {
  const letters = "abcdefghjkmnpqrstuvwxyz23456789"; // none that looks like another
  const pick = (/** @type {number} */ number) => letters[number % letters.length];
  const group = () => [...crypto.getRandomValues(new Uint32Array(4))].map(pick).join("");
  const topic = `svp-${group()}-${group()}-${group()}`;
  const server = input({ value: "ntfy.sh" });
  const steps = h(
    "ol",
    h("li", "On their phone, install the free app “ntfy”. It needs no account."),
    h("li", "In the app, press + and type this topic: ", h("code", topic)),
    h("li", "Press Subscribe, and let the app show notifications."),
  );
  const privacy =
    "The messages pass through this server, with no picture unless you ask for one. Keep the topic secret: it is not shown again.";
  return {
    fields: [steps, field("Server", server, privacy)],
    url() {
      const [, scheme, host] = server.value.trim().match(/^(?:(https?):\/\/)?(.*?)\/*$/i) ?? [];
      return `${scheme?.toLowerCase() === "http" ? "ntfy" : "ntfys"}://${host}/${topic}`;
    },
  };
}

/** @type {Record<string, Service>} */
const SERVICES = {
  "The ntfy app (free, and the easiest)": ntfy,
  Pushover: withCodes(
    "On pushover.net, copy their user key, and create an application to get a token.",
    ["User key", "Application's token"],
    ([user, token]) => `pover://${user}@${token}`,
  ),
  Telegram: withCodes(
    "Ask @BotFather for a new bot, and have them send that bot a message.",
    ["Bot's token", "Their chat ID"],
    ([token, chat]) => `tgram://${token}/${chat}`,
  ),
  "Email, SMS or another service": withCodes(
    "appriseit.com/services shows how to write the address, for over 100 services.",
    ["Address"],
    ([url]) => url,
  ),
};

/** @returns {Promise<boolean>} Whether someone was added. */
export function askRecipient() {
  const name = input({ maxLength: 100, placeholder: "Ann" });
  const how = h("div.stack");
  let url = () => "";
  /** @param {string} title */
  function choose(title) {
    const service = SERVICES[title]();
    url = service.url;
    fill(how, service.fields);
  }
  const titles = Object.keys(SERVICES);
  const services = select(
    "How",
    titles.map((title) => [title, title]),
    titles[0],
    choose,
  );
  const after = select("When", [
    ["", "At once"],
    ["5m", "If nobody has answered in 5 minutes"],
    ["15m", "If nobody has answered in 15 minutes"],
  ]);
  const daily = h("input", { type: "checkbox", checked: true });
  choose(titles[0]);
  const body = [
    field("Name", name),
    field("How", services),
    how,
    field("When", after),
    h("label.check", daily, "Also say each day at 09:00 whether all is well"),
  ];
  return ask("Who is told?", body, "Add", () =>
    call("recipient/add", {
      name: name.value,
      url: url(),
      after: after.value,
      daily: daily.checked ? "09:00" : "",
    }),
  );
}

/** @param {string} name @returns {Promise<boolean>} Whether it arrived. */
export async function sendTest(name) {
  await call("recipient/test", { name });
  const body = [
    h("p", `The service has taken a message for ${name}. Look at their phone.`),
    h(
      "small",
      "If nothing comes within a minute, check that the app may show notifications. If it may, remove them here and add them again.",
    ),
  ];
  return ask("Did it arrive?", body, "Yes, it arrived", () => call("recipient/confirm", { name }));
}
