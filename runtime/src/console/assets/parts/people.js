// How people are named, coloured and drawn.

import { h } from "../dom.js";
import { dots, drawing } from "./stage.js";
import { pictureIs } from "./viewfinder.js";

export const EMOTIONS = [
  "happy",
  "surprised",
  "sad",
  "angry",
  "disgusted",
  "scared",
  "contempt",
  "neutral",
];

const COLOURS = ["#4fe0cb", "#ffc46b", "#8db8ff", "#ff9db5", "#b9e56f", "#d0a8ff"];
const LEAST_CONFIDENCE = 0.5;
const BONES = [
  ["left_shoulder", "right_shoulder"],
  ["left_hip", "right_hip"],
  ...["left", "right"].flatMap((side) =>
    ["shoulder elbow", "elbow wrist", "shoulder hip", "hip knee", "knee ankle"].map((bone) =>
      bone.split(" ").map((joint) => `${side}_${joint}`),
    ),
  ),
];

/**
 * The 3 of `p3-k7f2`.
 * @param {string} id
 */
function number(id) {
  return Number(/\d+/.exec(id)?.[0] ?? 0);
}

/** @param {string} id @param {string | null} [name] */
export function nameOf(id, name) {
  return h("bdi", {}, name ?? `Person ${number(id)}`);
}

/** @param {string} id */
function tint(id) {
  return { "--tint": COLOURS[(number(id) + COLOURS.length - 1) % COLOURS.length] };
}

/** @param {string} id @param {string | null} name */
export function avatar(id, name) {
  return h("span.avatar", { style: tint(id) }, name ? initial(name) : String(number(id)));
}

/** @param {string} name */
export function initial(name) {
  return [...name][0].toUpperCase();
}

/** @param {string} emotion @param {Child} [text] */
export function emotionKey(emotion, text = emotion) {
  return h("span.key", { style: { "--tint": `var(--${emotion})` } }, h("i.dot"), text);
}

/** @param {People} seen */
export function peopleOverlay(seen) {
  return [
    drawing(
      seen,
      seen.people.map((person) => figure(person, seen.frame)),
    ),
    seen.people.map(label),
  ];
}

/** @param {Person} person @param {PerFrame["frame"]} frame */
function figure({ id, face, body }, { width, height }) {
  const visible = Object.entries(body?.keypoints ?? {}).filter(
    ([, point]) => point[2] >= LEAST_CONFIDENCE,
  );
  const joints = new Map(visible.map(([name, [x, y]]) => [name, [x * width, y * height]]));
  const bones = BONES.filter((ends) => ends.every((end) => joints.has(end)));
  /** @param {boolean} ofFace */
  const points = (ofFace) =>
    [...joints].filter(([name]) => /nose|eye|ear/.test(name) === ofFace).map(([, at]) => at);
  return h(
    "g",
    { style: tint(id) },
    h("path.bones", {
      d: bones.map(([from, to]) => `M${joints.get(from)}L${joints.get(to)}`).join(""),
    }),
    dots("joints", points(false)),
    dots("features", points(true)),
    face &&
      h("path.face", { d: corners(face.box.map((side, at) => side * (at % 2 ? height : width))) }),
  );
}

/** @param {number[]} box */
function corners([left, top, right, bottom]) {
  const arm = Math.min(right - left, bottom - top) / 4;
  /** @param {number} x @param {number} y @param {number} dx @param {number} dy */
  const corner = (x, y, dx, dy) =>
    `M${x} ${y + dy}V${y + dy / 2}Q${x} ${y} ${x + dx / 2} ${y}H${x + dx}`;
  return [
    corner(left, top, arm, arm),
    corner(right, top, -arm, arm),
    corner(left, bottom, arm, -arm),
    corner(right, bottom, -arm, -arm),
  ].join("");
}

/** @param {Person} person */
function label({ id, name, face, body, action }) {
  const [left, top, right] = (face ?? body)?.box ?? [0, 0, 0];
  const middle = (left + right) / 2;
  const place = { "--x": pictureIs("mirrored") ? 1 - middle : middle, "--y": top };
  return h(
    "div.label",
    { key: id, style: { ...tint(id), ...place } },
    h("b", {}, nameOf(id, name)),
    face?.emotion && emotionKey(face.emotion.label),
    action && h("bdi.doing", {}, action.label),
  );
}
