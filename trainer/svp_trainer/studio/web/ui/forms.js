import { ask } from "/shared/dialog.js";
import { field, h } from "/shared/dom.js";

/** @param {string} title @param {string} hint @param {(name: string) => unknown} submit */
export function askName(title, hint, submit) {
  const input = h("input", { required: true, maxLength: 100, autocomplete: "off" });
  return ask(title, field("Name", input, hint), "Add", () => submit(input.value.trim()));
}

/** @param {string} example @param {string} hint */
export function loginFields(example, hint) {
  const address = h("input", { required: true, placeholder: example, spellcheck: false });
  const user = h("input", { autocomplete: "off" });
  const password = h("input", { type: "password", autocomplete: "new-password" });
  return {
    fields: [
      field("Address", address, hint),
      h("div.pair", field("User", user), field("Password", password)),
    ],
    login: () => ({ address: address.value, user: user.value, password: password.value }),
  };
}
