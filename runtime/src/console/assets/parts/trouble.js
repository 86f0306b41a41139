// What a page says of a node that is not working, or not there.

import { h } from "../dom.js";
import * as robot from "../robot.js";
import { attempt } from "./popups.js";
import { button, empty, notice } from "./widgets.js";
import { prose } from "./words.js";

const PERCEIVERS = ["faces", "bodies", "emotion", "people"];

/**
 * Nothing, while the node works.
 * @param {NodeHealth} node
 */
export function trouble(node) {
  const { name, host, state, last_error } = node;
  const title = prose(
    `the \`${name}\` node ${["failed", "stopped"].includes(state) ? "has" : "is"} ${state}`,
  );
  const cause =
    state === "unreachable"
      ? `its computer, \`${host}\`, is away`
      : last_error?.replace(/^failed: /, "");
  const remedy =
    state === "failed" &&
    button("restart", "Restart", { onclick: () => attempt(robot.restart(node)) });
  return robot.isInTrouble(node) && notice("bad", title, cause && prose(cause), remedy);
}

/** @param {string[]} more other kinds of node that the page relies on */
export function perceptionTrouble(...more) {
  const nodes = [...PERCEIVERS, ...more].flatMap(robot.nodesOfKind).filter(robot.isInTrouble);
  return nodes.length > 0 && h("div.cards", {}, nodes.map(trouble));
}

/**
 * Says how to get a node that the robot lacks.
 * @param {string} glyph
 * @param {string} title
 * @param {string} node
 * @param {"kind" | "plugin"} key
 */
export function missing(glyph, title, node, key) {
  return empty(
    glyph,
    title,
    "Start attune again, with this added to its command:",
    h("pre", {}, `--set nodes.${node}.${key}=${node}`),
    h("p", {}, "Or add this to the robot's configuration file:"),
    h("pre", {}, `[nodes.${node}]\n${key} = "${node}"`),
  );
}
