// A list that stays quick however long it is, and takes one Tab stop.
import { fill, h } from "/shared/dom.js";

const PAGE = 60;

/**
 * @template Item
 * @param {string} name
 * @param {(item: Item) => Child} describe
 * @param {(item: Item) => void} onChoose
 */
export function longList(name, describe, onChoose) {
  const element = h("div.list", { role: "group", ariaLabel: name });
  /** @type {Item[]} */ let items = [];
  let [chosen, shown] = [-1, PAGE];

  function render() {
    const rows = items.slice(0, shown).map((item, index) => {
      const row = h(
        "button.item",
        { tabIndex: index === Math.max(chosen, 0) ? 0 : -1 },
        describe(item),
      );
      row.ariaCurrent = index === chosen ? "true" : null;
      row.addEventListener("click", (event) => {
        if (event.detail) row.blur();
        onChoose(item);
      });
      return row;
    });
    fill(element, rows);
  }

  element.addEventListener("scroll", () => {
    const isNearEnd = element.scrollTop + 2 * element.clientHeight > element.scrollHeight;
    if (!isNearEnd || shown >= items.length) return;
    shown += PAGE;
    render();
  });
  element.addEventListener("keydown", (event) => {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    if (next instanceof HTMLElement) next.focus();
  });

  return {
    element,
    /** @param {Item[]} newItems @param {number} index Of the one that is chosen. */
    show(newItems, index) {
      const hasMoved = index !== chosen;
      [items, chosen, shown] = [newItems, index, Math.max(shown, index + PAGE / 2)];
      render();
      const row = element.children[index];
      if (!hasMoved || !(row instanceof HTMLElement)) return;
      const [lowest, highest] = [
        row.offsetTop + row.offsetHeight - element.clientHeight,
        row.offsetTop,
      ];
      element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), highest);
    },
  };
}
