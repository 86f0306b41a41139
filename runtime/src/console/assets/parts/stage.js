// The camera's picture, what is drawn over it, and why there is none when there is none.

import { h } from "../dom.js";
import * as robot from "../robot.js";
import { icon } from "./icons.js";
import { pictureIs, togglePicture } from "./viewfinder.js";
import { empty, segments, tool } from "./widgets.js";
import { prose } from "./words.js";

/** @type {WeakMap<HTMLCanvasElement, ImageBitmap>} */
const painted = new WeakMap();

/**
 * @template {PerFrame} Results
 * @param {import("./viewfinder.js").Viewfinder<Results>} viewfinder
 * @param {string} source
 * @param {(results: Results) => Child} overlay
 * @param {Child[]} more laid over the whole stage
 */
export function stage(viewfinder, source, overlay, ...more) {
  const { picture, results, aspect } = viewfinder.shown();
  const frame = h(
    "div.frame",
    { class: pictureIs("mirrored") && "mirrored", "data-frame": results?.frame.index },
    picture && canvas(picture),
    results && overlay(results),
  );
  return h(
    "section.stage",
    { "aria-label": "Camera", style: { "--aspect": aspect } },
    picture || results ? [frame, !picture && whyPlain()] : [outage(source), false],
    !robot.status?.privacy_lock && tools(),
    more,
  );
}

/** For a robot with several cameras. */
export function sourceChooser() {
  /** @type {[string, string][]} */
  const options = robot.sources().map((name) => [name, name]);
  return options.length > 1 && segments("Camera", options, robot.source(), robot.chooseSource);
}

/**
 * A drawing in the frame's own pixels.
 * @param {PerFrame} results
 * @param {Child[]} shapes
 */
export function drawing({ frame }, ...shapes) {
  return h("svg.drawing", { viewBox: `0 0 ${frame.width} ${frame.height}` }, shapes);
}

/**
 * Dots of the stroke's width.
 * @param {string} kind
 * @param {number[][]} points
 */
export function dots(kind, points) {
  return h(`path.${kind}`, { d: points.map(([x, y]) => `M${x} ${y}h0`).join("") });
}

/** @param {ImageBitmap} picture */
function canvas(picture) {
  /** @param {HTMLCanvasElement} element */
  const after = (element) => {
    if (painted.get(element) !== picture) element.getContext("2d")?.drawImage(picture, 0, 0);
    painted.set(element, picture);
  };
  return h("canvas", { width: picture.width, height: picture.height, after });
}

function tools() {
  /** @param {"hidden" | "mirrored"} choice */
  const toggle = (choice) => ({
    "aria-pressed": pictureIs(choice),
    onclick: () => togglePicture(choice),
  });
  return h(
    "div.tools",
    {},
    tool("flip", "Show as in a mirror", toggle("mirrored")),
    tool("noCamera", "Hide the picture", toggle("hidden")),
  );
}

function whyPlain() {
  if (robot.status?.privacy_lock) {
    return h(
      "p.caption",
      {},
      icon("lock"),
      "The privacy lock is on, so no picture leaves the camera",
    );
  }
  return pictureIs("hidden") && h("p.caption", {}, icon("noCamera"), "The picture is hidden");
}

/** @param {string} source */
function outage(source) {
  const camera = robot.node(source);
  if (camera && robot.isInTrouble(camera)) {
    return empty("noCamera", "The camera is not working", prose(camera.last_error ?? camera.state));
  }
  if (camera?.state === "paused") return empty("noCamera", "The camera is paused");
  if (robot.status?.privacy_lock)
    return empty("lock", "The privacy lock is on", "No picture leaves the camera.");
  if (pictureIs("hidden")) return empty("noCamera", "The picture is hidden");
  return empty("camera", "Waiting for the camera");
}
