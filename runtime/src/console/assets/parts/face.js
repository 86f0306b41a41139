// The robot's face. Every expression has the same strokes, so that one can flow into the next.

import { h } from "../dom.js";

/**
 * Heights are in the drawing's units, upwards. `brow` is its inner end, its middle and its outer
 * end; `mouth` is its half width, then how high the corners, the upper lip and the lower lip are.
 * @typedef {{brow: number[], eye: number, mouth: number[]}} Look
 */

/** @type {Look} */
const NEUTRAL = { brow: [0, 4, 0], eye: 22, mouth: [36, 0, 0, 0] };
/** @type {Look} */
const ASLEEP = { brow: [-10, -7, -12], eye: 3, mouth: [16, 0, -5, -5] };

/** @type {Map<string, Look>} */
export const LOOKS = new Map([
  ["neutral", NEUTRAL],
  ["happy", { brow: [5, 16, 0], eye: 17, mouth: [56, 18, 10, -40] }],
  ["sad", { brow: [14, 0, -10], eye: 18, mouth: [38, -16, 14, 14] }],
  ["surprised", { brow: [16, 32, 12], eye: 28, mouth: [22, -2, 32, -36] }],
  ["angry", { brow: [-18, -4, 8], eye: 14, mouth: [36, -10, 12, -8] }],
]);

/**
 * With an expression that it cannot draw, it looks neutral.
 * @param {string | null} expression
 */
export function robotFace(expression, isAwake = true) {
  const { brow, eye, mouth } = isAwake ? (LOOKS.get(expression ?? "") ?? NEUTRAL) : ASLEEP;
  const [width, corner, upper, lower] = mouth.map((value, at) => (at ? 240 - value : value));
  const [left, right, inset] = [200 - width, 200 + width, Math.max(width - 26, 0) / 2];
  const lips =
    `M${left} ${corner}C${left + inset} ${upper} ${right - inset} ${upper} ${right} ${corner}` +
    `C${right - inset} ${lower} ${left + inset} ${lower} ${left} ${corner}Z`;
  const [inner, middle, outer] = brow.map((height) => 122 - height);
  const sides = [-1, 1].map((side) => [
    h("rect.shell", { x: 186 + side * 172, y: 150, width: 28, height: 76, rx: 12 }),
    h("path.brow", {
      d: `M${200 + side * 34} ${inner}Q${200 + side * 62} ${middle} ${200 + side * 90} ${outer}`,
    }),
    h("ellipse.eye", { cx: 200 + side * 62, cy: 164, rx: 18, ry: eye }),
  ]);
  const name = isAwake ? (expression ?? "watching") : "asleep";
  return h(
    "svg.robot",
    {
      viewBox: "0 0 400 330",
      role: "img",
      "aria-label": `The robot's face: ${name}`,
      class: !isAwake && "asleep",
    },
    h("rect.shell", { x: 195, y: 20, width: 10, height: 36 }),
    h("circle.eye", { cx: 200, cy: 17, r: 12 }),
    sides.map(([ear]) => ear),
    h("rect.head", { x: 32, y: 50, width: 336, height: 274, rx: 84 }),
    h("rect.screen", { x: 52, y: 70, width: 296, height: 234, rx: 66 }),
    sides.map(([, ...features]) => features),
    h("path.mouth", { d: lips }),
  );
}
