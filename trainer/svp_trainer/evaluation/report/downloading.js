const MAX_DOWNLOAD_MB = 500;

/**
 * A browser cannot seek in a video from a server that sends only whole files, such as
 * `python -m http.server`. It can seek in a copy that the page has downloaded.
 * @param {string} url @param {AbortSignal} signal @param {() => void} onDownload
 */
export async function seekableSource(url, signal, onDownload) {
  if (!location.protocol.startsWith("http")) return url;
  const response = await fetch(url, { headers: { Range: "bytes=0-0" }, cache: "no-store", signal });
  if (response.status === 206) return url;
  if (!response.ok || !response.body) {
    throw new Error(
      `The server answered ${response.status}. Serve a folder that holds both the page and its videos.`,
    );
  }
  const tooLarge = new Error(
    `This server sends only whole files, and the video is over ${MAX_DOWNLOAD_MB} MB. ` +
      "Open the page as a file, or use a server that supports range requests.",
  );
  if (Number(response.headers.get("Content-Length")) > MAX_DOWNLOAD_MB * 1e6) throw tooLarge;
  onDownload();
  const reader = response.body.getReader();
  const chunks = [];
  let bytes = 0;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    bytes += read.value.length;
    if (bytes > MAX_DOWNLOAD_MB * 1e6) throw tooLarge;
    chunks.push(read.value);
  }
  return URL.createObjectURL(new Blob(chunks));
}
