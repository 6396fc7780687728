// Elements are built only through these, so a user's text can never become markup.

/**
 * Such as `h("a.primary", { href }, "Train")`. The properties may be left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {(Child | Partial<NoInfer<Made<Selector>>>)[]} parts
 * @returns {Made<Selector>}
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (parts[0]?.constructor === Object) Object.assign(element, parts.shift());
  fill(element, /** @type {Child[]} */ (parts));
  return /** @type {Made<Selector>} */ (element);
}

/**
 * @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  fill(element, children);
  return element;
}

/** @type {Element | null} The button or link that the mouse is pressing. */
let pressed = null;
/** @type {Map<Element, Child[]>} */
const postponed = new Map();

// A button that is replaced between press and release would never get its click.
document.addEventListener("mousedown", ({ target, button }) => {
  const isClick = target instanceof Element && button === 0;
  pressed = isClick ? target.closest("a, button:not(.grip)") : null;
});
for (const type of ["mouseup", "dragend"]) {
  document.addEventListener(type, () => {
    pressed = null;
    setTimeout(() => {
      for (const [element, children] of [...postponed]) fill(element, children);
    });
  });
}

/** Replace its children. If one had the focus, whatever takes its place gets it.
 * @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  if (element.contains(pressed)) return void postponed.set(element, children);
  postponed.delete(element);
  const controls = () => [...element.querySelectorAll("button, a, select, [tabindex]")];
  const focused = document.activeElement;
  const place = focused && element.contains(focused) ? controls().indexOf(focused) : -1;
  element.replaceChildren(...nodes(children));
  const heir = place < 0 ? undefined : controls()[place];
  if (heir instanceof HTMLElement || heir instanceof SVGElement)
    heir.focus({ preventScroll: true });
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false) return [];
  return [typeof child === "number" ? String(child) : child];
}

/** @param {string} colour */
export function swatch(colour) {
  const dot = h("i.dot");
  dot.style.background = colour;
  return dot;
}

/**
 * @param {string} name For those who cannot see it.
 * @param {[value: string, text: string][]} choices
 * @param {(value: string) => void} [onChange]
 */
export function select(name, choices, chosen = choices[0]?.[0], onChange = undefined) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  const element = h("select", { ariaLabel: name }, options);
  let byPointer = false;
  for (const type of ["pointerdown", "keydown"]) {
    element.addEventListener(type, () => {
      byPointer = type === "pointerdown";
    });
  }
  element.addEventListener("change", () => {
    // After a choice by mouse, the arrows must step through the clip and not through the menu.
    if (byPointer && onChange) element.blur();
    onChange?.(element.value);
  });
  return element;
}

/** @param {string} name @param {HTMLElement} control @param {string} [hint] */
export const field = (name, control, hint) =>
  h("div.field", h("label", h("span", name), control), hint && h("small", hint));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {number} seconds @returns {Promise<void>} */
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
