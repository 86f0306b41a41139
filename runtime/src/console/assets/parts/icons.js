// Line icons, each one path on a grid of 24.

import { h } from "../dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const CORNERS =
  "M3 8V6a3 3 0 0 1 3-3h2M16 3h2a3 3 0 0 1 3 3v2M21 16v2a3 3 0 0 1-3 3h-2M8 21H6a3 3 0 0 1-3-3v-2";
const CAMERA =
  "M5 6h8a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H5a3 3 0 0 1-3-3V9a3 3 0 0 1 3-3M16 11l6-3v8l-6-3";

/** @type {Record<string, string>} */
const PATHS = {
  live: `${CORNERS}M9 9v1.5M15 9v1.5M8.5 14.5q3.5 3.5 7 0`,
  teach: "M2 9l10-5l10 5l-10 5zM6 11.5V16q6 5 12 0v-4.5M22 9v6",
  imitation:
    "M7 7h10a4 4 0 0 1 4 4v6a4 4 0 0 1-4 4H7a4 4 0 0 1-4-4v-6a4 4 0 0 1 4-4M12 7V3M9 12v1M15 12v1M9.5 16.5q2.5 2 5 0",
  companion: "M12 20C6 16 3 12.5 3 9a4.7 4.7 0 0 1 9-2a4.7 4.7 0 0 1 9 2c0 3.5-3 7-9 11",
  system: "M2 12h4l3-8l6 16l3-8h4",
  person: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4.5 21a7.5 6 0 0 1 15 0",
  action: "M12 3a2 2 0 1 0 0 4a2 2 0 0 0 0-4M5 13l3-3h8l4-5M12 10v5M8 21l4-6l4 6",
  emotion: `${RING}M9 9.5v1M15 9.5v1M8.5 14.5q3.5 3.5 7 0`,
  engagement: "M2 12q4-7 10-7t10 7q-4 7-10 7T2 12M12 9a3 3 0 1 0 0 6a3 3 0 0 0 0-6",
  arrived: "M14 4h3a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3h-3M3 12h11M10 8l4 4l-4 4",
  left: "M10 4H7a3 3 0 0 0-3 3v10a3 3 0 0 0 3 3h3M10 12h11M17 8l4 4l-4 4",
  speech: "M7 4h10a4 4 0 0 1 4 4v5a4 4 0 0 1-4 4h-5l-5 4v-4a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4",
  camera: CAMERA,
  noCamera: `${CAMERA}M3 3l16 18`,
  flip: "M12 3v18M8 7l-5 10h5zM16 7l5 10h-5z",
  lock: "M7 11h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2M8 11V7a4 4 0 0 1 8 0v4",
  link: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  restart: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  download: "M12 4v11M7 10l5 5l5-5M4 20h16",
  play: "M7 4l13 8l-13 8z",
  record: `${RING}M12 9a3 3 0 1 0 0 6a3 3 0 0 0 0-6`,
  stop: "M6 6h12v12H6z",
  list: "M5 6h14M5 12h14M5 18h9",
  curve: "M3 4v16h18M7 16l4-6l3 2l6-6",
  good: `${RING}M8 12.5l3 3l5-6`,
  warn: `${RING}M12 7.5v5M12 16v.5`,
  bad: "M12 3.5l10 17H2zM12 10v4M12 17v.3",
  calm: `${RING}M12 11v5.5M12 7.5v.5`,
};

/** @param {string} name */
export function icon(name) {
  return h(
    "svg.icon",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    h("path", { d: PATHS[name] }),
  );
}
