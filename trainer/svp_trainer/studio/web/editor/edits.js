// What each of the user's commands does to a clip's marks.

export const UNSURE = "ambiguous";
const SHORTEST = 0.02; // seconds

/** @param {Mark} one @param {Mark | undefined} other */
export const isSame = (one, other) => one.every((part, index) => `${part}` === `${other?.[index]}`);

/** @param {Mark} mark @param {number} start @param {number} end @returns {Mark} */
const retimed = ([, , ...rest], start, end) => [start, end, ...rest];

/** @param {Clip} clip @param {Mark} action */
export const stepsOf = (clip, action) =>
  clip.marks.filter(([start, end, label, step, region]) => {
    const isInside = action[0] <= (start + end) / 2 && (start + end) / 2 < action[1];
    return step && !action[3] && label === action[2] && region === action[4] && isInside;
  });

/** @param {Clip} clip @param {number} time @param {Mark | undefined} selected */
export function actionAt(clip, time, selected) {
  const here = clip.marks.filter(
    ([start, end, label, step]) => !step && label !== UNSURE && start <= time + 0.001 && time < end,
  );
  return here.find((mark) => isSame(mark, selected)) ?? here[0];
}

/** @param {Mark} mark @returns {Edit} */
export const adding = (mark) => ({ changes: [{ after: mark }], watch: [[mark[0], mark[1]]] });

/** With its steps. @param {Clip} clip @param {Mark} mark @returns {Edit} */
export const removing = (clip, mark) => ({
  changes: [mark, ...stepsOf(clip, mark)].map((before) => ({ before })),
});

/** With its steps. @param {Clip} clip @param {Mark} mark @param {string} label @returns {Edit} */
export const relabelling = (clip, mark, label) => ({
  changes: [mark, ...stepsOf(clip, mark)].map((before) => ({
    before,
    after: [before[0], before[1], label, before[3], before[4], before[5]],
  })),
});

/**
 * An action's steps go with it, and a step's neighbours keep touching it.
 * @param {Clip} clip @param {Mark} mark @param {number} start @param {number} end
 * @returns {Edit}
 */
export function moving(clip, mark, start, end) {
  if (end - start < SHORTEST) throw new Error("A label must end after it starts.");
  const shift = Math.abs(end - start - (mark[1] - mark[0])) < 0.001 ? start - mark[0] : 0;
  /** @param {number} time */
  const follow = (time) => (time === mark[0] ? start : time === mark[1] ? end : time);
  /** @param {number} time */
  const inside = (time) => Math.min(Math.max(shift ? time + shift : follow(time), start), end);
  const neighbours = clip.marks.filter(
    (other) =>
      other[3] &&
      other[2] === mark[2] &&
      other[4] === mark[4] &&
      (other[0] === mark[1] || other[1] === mark[0]),
  );
  const others = (mark[3] ? neighbours : stepsOf(clip, mark)).map((before) => {
    const [from, to] = [before[0], before[1]].map(mark[3] ? follow : inside);
    return { before, after: to - from < SHORTEST ? null : retimed(before, from, to) };
  });
  return { changes: [{ before: mark, after: retimed(mark, start, end) }, ...others] };
}

/**
 * The step runs from this time to the next step, or to the action's end.
 * @param {Clip} clip @param {Mark} action @param {string} step @param {number} time
 * @returns {Edit}
 */
export function beginningStep(clip, action, step, time) {
  const steps = stepsOf(clip, action);
  const start = steps.length ? time : action[0]; // the first step begins with its action
  const under = steps.find(([from, to]) => from <= start + SHORTEST && start < to - SHORTEST);
  const end = under?.[1] ?? steps.find(([from]) => from > start)?.[0] ?? action[1];
  /** @type {Change[]} */
  const changes = [{ after: [start, end, action[2], step, action[4], []] }];
  if (under) {
    changes.push({
      before: under,
      after: start - under[0] < SHORTEST ? null : retimed(under, under[0], start),
    });
  }
  return { changes };
}

/** With its steps. @param {Clip} clip @param {Mark} mark @param {string} region @returns {Edit} */
export const placing = (clip, mark, region) => ({
  changes: [mark, ...stepsOf(clip, mark)].map((before) => ({
    before,
    after: [before[0], before[1], before[2], before[3], region, before[5]],
  })),
});

/** @param {Mark} mark @param {number[]} point @returns {Edit} */
export const pointing = (mark, point) => ({
  changes: [{ before: mark, after: [mark[0], mark[1], mark[2], mark[3], mark[4], point] }],
});
