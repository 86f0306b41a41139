// Small charts that stretch to their place. A point is `[x, y]`, each from 0 to 1 with y up.

import { h } from "../dom.js";

/** @param {string} label @param {Child[]} shapes */
export function chart(label, ...shapes) {
  const props = {
    viewBox: "0 0 1000 1000",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": label,
  };
  return h("svg.chart", props, shapes);
}

/** @param {number[][]} points */
export function line(points) {
  return points
    .map(([x, y], at) => `${at ? "L" : "M"}${Math.round(x * 1000)} ${Math.round(1000 - y * 1000)}`)
    .join("");
}

/**
 * The line, closed along the foot of the chart.
 * @param {number[][]} points
 */
export function area(points) {
  return points.length
    ? `${line([[points[0][0], 0], ...points, [points[points.length - 1][0], 0]])}Z`
    : "";
}

/** @param {string} label @param {number[][]} points @param {Child[]} more */
export function filledLine(label, points, ...more) {
  return chart(
    label,
    h("path.area", { d: area(points) }),
    h("path.line", { d: line(points) }),
    more,
  );
}

/**
 * Words spread along the foot of a chart.
 * @param {Child[]} marks
 */
export function axis(...marks) {
  return h(
    "div.axis",
    {},
    marks.map((mark) => h("span", {}, mark)),
  );
}
