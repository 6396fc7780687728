// The address names the screen, so that reloading and the Back button work.

/** @param {string} screen @param {Record<string, string>} [query] */
export const link = (screen, query) =>
  `#/${screen}${query ? `?${new URLSearchParams(query)}` : ""}`;

export function route() {
  const [, screen = "", query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { screen, query: new URLSearchParams(query) };
}

/** Build the screen again, from what is on disk now. */
export const rebuild = () => window.dispatchEvent(new HashChangeEvent("hashchange"));

/** @param {string} screen @param {Record<string, string>} [query] */
export function go(screen, query) {
  if (location.hash === link(screen, query)) rebuild();
  else location.hash = link(screen, query);
}
