// The dialog for a camera's address and password.

import { ask } from "/shared/dialog.js";
import { field, fill, h } from "/shared/dom.js";
import { button, notice, sentence } from "/shared/feedback.js";
import { call, pictureUrl } from "../api.js";
import { go } from "../routing.js";
import { loginFields } from "../ui/forms.js";

/** @param {string} [existing] The camera to change. Without it, one is added. */
export async function askConnection(existing) {
  const name = h("input", {
    required: true,
    maxLength: 100,
    placeholder: "door",
    value: existing ?? "",
  });
  const hint = "From the camera's manual. Its sub-stream is enough. A webcam is /dev/video0.";
  const { fields, login } = loginFields("rtsp://192.168.1.20/stream2", hint);
  const result = h("div", { role: "status" });

  async function check() {
    fill(result, h("p.row.muted", h("i.spinner"), "Connecting…"));
    try {
      const { picture, facts, isLarge } = await call("camera/check", login());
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

  const body = [
    !existing && field("Name", name),
    fields,
    h("div.row", button("Test the connection", check)),
    result,
  ];
  const save = () =>
    call(existing ? "camera/reconnect" : "camera/add", {
      name: existing ?? name.value.trim(),
      ...login(),
    });
  if (
    await ask(
      existing ? `Connect ${existing}` : "Add a camera",
      body,
      existing ? "Save" : "Add",
      save,
    )
  ) {
    go("cameras", { camera: existing ?? name.value.trim() });
  }
}
