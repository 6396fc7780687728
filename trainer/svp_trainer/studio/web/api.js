// Calls to the studio's server.
import { Failure } from "/shared/feedback.js";

/** Move the token out of the address, where it would be seen and kept in the history. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}

const UNREACHABLE = "The studio is not answering. Is it still running in its terminal?";
const authorization = () => `Bearer ${localStorage.getItem("token")}`;

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} [values]
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, values, keepalive = false) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: authorization() },
    body: JSON.stringify(values ?? {}),
    keepalive,
  }).catch(() => {
    throw new Failure(UNREACHABLE, 0);
  });
  if (!response.ok) throw new Failure(await response.text(), response.status);
  return response.json();
}

/**
 * @param {File} file
 * @param {(share: number) => void} onProgress
 * @returns {Promise<string>} The clip's name.
 */
export function upload(file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch does not report an upload's progress
    request.open("PUT", `/upload?${new URLSearchParams({ name: file.name })}`);
    request.setRequestHeader("Authorization", authorization());
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Failure(UNREACHABLE, 0));
    request.onload = () => {
      if (request.status === 200) resolve(JSON.parse(request.responseText));
      else reject(new Failure(request.responseText, request.status));
    };
    request.send(file);
  });
}

/** @param {string} jpeg In Base64. */
export const pictureUrl = (jpeg) => `data:image/jpeg;base64,${jpeg}`;
