// The dialogs for a camera's address and password, and for the broker's.

import { ask } from "/shared/dialog.js";
import { field, fill, h } from "/shared/dom.js";
import { button, notice, sentence } from "/shared/feedback.js";
import { call, pictureUrl } from "../api.js";
import { loginFields } from "../ui/forms.js";

/** A button, and the place for its result. @param {() => Promise<Snapshot>} connect */
function connectionTest(connect) {
  const result = h("div", { role: "status" });
  async function check() {
    fill(result, h("p.row.muted", h("i.spinner"), "Connecting…"));
    try {
      const { picture, facts, isLarge } = await connect();
      const advice =
        isLarge && h("small", "A sub-stream of about 640×360 would do as well, for far less work.");
      const photo = h("img", { src: pictureUrl(picture), alt: "What the camera sees" });
      fill(
        result,
        h("div.snapshot", photo, h("div", h("b", "It works"), h("p.muted", facts), advice)),
      );
    } catch (error) {
      fill(result, notice("bad", sentence(error)));
    }
  }
  return [h("div.row", button("Test the connection", check)), result];
}

/** @param {string} [existing] The camera to change. Without it, one is added.
 * @returns {Promise<string | false>} Its name, if it was saved. */
export async function askConnection(existing) {
  const name = h("input", { required: true, maxLength: 100, placeholder: "Bedroom" });
  const hint =
    "Look for “RTSP” in the camera's app or manual. Its sub-stream is enough. A webcam is /dev/video0.";
  const { fields, login } = loginFields("rtsp://192.168.1.20/stream2", hint);
  const body = [
    !existing && field("Name", name, "Messages will call the room this."),
    fields,
    connectionTest(() => call("camera/check", login())),
  ];
  const chosen = () => existing ?? name.value.trim();
  const save = () =>
    call(existing ? "camera/reconnect" : "camera/add", { name: chosen(), ...login() });
  const [title, verb] = existing ? [`Connect ${existing}`, "Save"] : ["Add a camera", "Add"];
  return (await ask(title, body, verb, save)) && chosen();
}

/** @param {string} name */
export function askPassword(name) {
  const input = h("input", { type: "password", required: true, autocomplete: "new-password" });
  const values = () => ({ name, password: input.value });
  const body = [
    field("New password", input, "The address and the user stay as they are."),
    connectionTest(async () => {
      if (!input.value) throw new Error("type the new password first");
      return call("camera/password/check", values());
    }),
  ];
  return ask(`The password of ${name}`, body, "Save", () => call("camera/password", values()));
}

export function askBroker() {
  const hint = "The MQTT broker that Home Assistant, or whatever takes the events, uses.";
  const { fields, login } = loginFields("mqtt://192.168.1.10", hint);
  return ask("Broker", fields, "Save", () => call("broker/set", login()));
}
