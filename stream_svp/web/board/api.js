// Calls to the daemon. Addresses are relative, so that a proxy can put the board under a path.
import { Failure } from "../shared/feedback.js";

const TOKEN = "board token";

export const hasToken = () => localStorage.getItem(TOKEN) !== null;

/** A POST if there are values. @param {string} path @param {object} [values] */
export async function request(path, values, seconds = 15) {
  const response = await fetch(`api/${path}`, {
    // Even an empty token is sent. Without one, the browser would show its own login box.
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}` },
    signal: AbortSignal.timeout(1000 * seconds),
    ...(values && { method: "POST", body: JSON.stringify(values) }),
  }).catch(() => {
    throw new Failure("the daemon is not answering", 0);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({})); // a proxy's error is not JSON
  throw new Failure(error ?? `the answer was error ${response.status}`, response.status);
}

/** @param {string} user @param {string} password */
export async function logIn(user, password) {
  const { token } = await (await request("login", { user, password })).json();
  localStorage.setItem(TOKEN, token);
}

export function logOut() {
  localStorage.removeItem(TOKEN);
  location.reload();
}
