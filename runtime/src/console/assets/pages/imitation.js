// The imitation game: the robot's face, the player's picture, and the buttons for each phase.

import { h } from "../dom.js";
import { call } from "../link.js";
import { LOOKS, robotFace } from "../parts/face.js";
import { attempt } from "../parts/popups.js";
import { dots, drawing, stage } from "../parts/stage.js";
import { missing, trouble } from "../parts/trouble.js";
import { Viewfinder } from "../parts/viewfinder.js";
import { button } from "../parts/widgets.js";
import { capitalised } from "../parts/words.js";
import * as robot from "../robot.js";
import * as progress from "./imitation-progress.js";

/** @type {Viewfinder<Valued<{points: number[][]}>>} */
const viewfinder = new Viewfinder();
const chosen = new Set(["neutral", "happy", "sad", "surprised"]);
/** @type {Shown} */
let shown = { phase: "idle", expression: null };
/** @type {string | undefined} */
let source;
/** @type {GameMemory} */
let memory = { lessons: {}, nobody_lessons: 0 };

/** The learner's messages tell which camera it watches. */
function cameraName() {
  return source ?? robot.source();
}

/**
 * Every command of the game replies with its memory.
 * @param {string} command
 */
async function order(command, args = {}) {
  const node = robot.nodeRunning("imitation");
  if (node) memory = await call(node.name, command, args);
}

/** @param {Valued<Shown>} message */
function hearShown({ value, source: from }) {
  if (
    shown.phase === "babble" &&
    value.phase === "babble" &&
    shown.expression !== value.expression
  ) {
    progress.endTurn(shown.expression);
  }
  [shown, source] = [value, from];
}

/** @param {Valued<{points: number[][]}>} focus */
function focusOverlay(focus) {
  const { width, height } = focus.frame;
  const points = focus.value.points.map(([x, y]) => [x * width, y * height]);
  return drawing(focus, dots("rim", points), dots("focus", points));
}

/** @param {Shown["phase"] | "unable"} phase */
function player(phase) {
  const { expression } = shown;
  const [title, advice] = {
    unable: ["It cannot play just now", "Its camera or its learner is not working."],
    idle: ["Ready to play", "Sit alone, close to the camera."],
    babble: [expression ?? "Watch me", "Make the same face at once, and hold it."],
    mirror: expression
      ? [expression, "This is what the robot sees you do."]
      : ["Looking for you", "Make a face."],
  }[phase];
  const words = h("div.speech", {}, h("strong", {}, capitalised(title)), h("p", {}, advice));
  return h(
    "section.card.player",
    { "aria-label": "Robot" },
    robotFace(expression, phase === "babble" || phase === "mirror"),
    words,
  );
}

/** @param {Shown["phase"] | "unable"} phase */
function controls(phase) {
  const choices = [...LOOKS.keys()].map((name) => {
    const onclick = () => chosen.delete(name) || chosen.add(name);
    const props = {
      type: "button",
      "aria-pressed": chosen.has(name),
      disabled: phase === "babble",
      onclick,
    };
    return h(
      "button.choice",
      props,
      h("span", { "aria-hidden": true }, robotFace(name)),
      capitalised(name),
    );
  });
  const learned = Object.values(memory.lessons).filter(Boolean).length;
  /** @param {string} glyph @param {string} label @param {Shown["phase"]} next @param {boolean} isReady */
  const enter = (glyph, label, next, isReady, args = {}) =>
    button(glyph, label, {
      class: next === (phase === "babble" ? "mirror" : "babble") && "primary",
      disabled: phase === next || phase === "unable" || !isReady,
      onclick: () => attempt(order(next, args)),
    });
  return h(
    "section.card.controls",
    { "aria-label": "Game" },
    h("div.choices", { role: "group", "aria-label": "Expressions to learn" }, choices),
    h(
      "div.buttons",
      {},
      enter("play", "Copy the robot", "babble", chosen.size > 1, { expressions: [...chosen] }),
      enter("flip", "Let it copy you", "mirror", learned > 1),
      enter("stop", "Stop", "idle", true),
    ),
  );
}

/** @type {Page} */
export const imitation = {
  title: "Imitation game",
  label: "Game",
  about: "Copy the robot's faces until it has learned them, then let it copy yours",
  viewfinder,
  poll: () => order("memory"),
  readers() {
    const node = robot.nodeRunning("imitation")?.name;
    if (!node) return {};
    return {
      [`expression/${node}`]: hearShown,
      [`rhythm/${node}`]: progress.hearRhythm,
      [`recognition/${node}`]: progress.hearRecognition,
      [`focus/${node}`]: (focus) => viewfinder.hear(focus),
      ...viewfinder.readers(cameraName()),
    };
  },
  view() {
    const node = robot.nodeRunning("imitation");
    if (!node) {
      return h(
        "section.card",
        {},
        missing("imitation", "This robot is not set up for the game", "imitation", "plugin"),
      );
    }
    const camera = robot.node(cameraName());
    const isUnable = robot.isInTrouble(node) || (camera && robot.isInTrouble(camera));
    const phase = isUnable ? "unable" : shown.phase;
    return [
      trouble(node),
      h("div.pair", {}, player(phase), stage(viewfinder, cameraName(), focusOverlay)),
      controls(phase),
      h("div.cards", {}, progress.view(shown.phase, memory)),
    ];
  },
};
