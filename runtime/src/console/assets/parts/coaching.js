// What enrolling a person and recording an action share: following the node, and prompting whoever
// stands at the camera.

import { h } from "../dom.js";
import { call } from "../link.js";

const STEP_MS = 150;

/**
 * Asks a node how it is getting on, until `hear` returns false.
 * @param {string} node @param {string} command @param {(progress: any) => boolean} hear
 */
export async function follow(node, command, hear) {
  while (hear(await call(node, command))) await new Promise((wake) => setTimeout(wake, STEP_MS));
}

/**
 * Large enough to read from across the room.
 * @param {Child} words
 */
export function banner(words, done = 0, of = 0) {
  const steps = Array.from({ length: of }, (_, step) => h("i", { class: step < done && "done" }));
  return h(
    "div.banner",
    { role: "status" },
    h("strong", {}, words),
    of > 0 && h("div.steps", {}, steps),
  );
}

/** @param {string} placeholder @param {boolean} disabled */
export function nameInput(placeholder, disabled) {
  return h("input", {
    name: "text",
    placeholder,
    disabled,
    required: true,
    pattern: ".*\\S.*",
    maxlength: 100,
  });
}
