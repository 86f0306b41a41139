// Pairs each picture with the results of that very frame. Results come a little after their frame,
// so the console holds the last few frames and the page asks for one whose results it has.

import { redraw } from "../dom.js";
import { oneAtATime, picture } from "../link.js";
import * as robot from "../robot.js";

const KEPT_RESULTS = 32;
/** After this long without results, or without pictures, the other is shown alone. */
const PATIENCE_MS = 1500;

/**
 * The viewer's choices, which the browser remembers.
 * @param {"hidden" | "mirrored"} choice
 */
export function pictureIs(choice) {
  return localStorage.getItem(choice) !== null;
}

/** @param {"hidden" | "mirrored"} choice */
export function togglePicture(choice) {
  if (pictureIs(choice)) localStorage.removeItem(choice);
  else localStorage.setItem(choice, "");
}

export function wantsPicture() {
  return !pictureIs("hidden") && !robot.status?.privacy_lock;
}

/** @param {number} since */
function isRecent(since) {
  return performance.now() - since < PATIENCE_MS;
}

/** @template {PerFrame} Results */
export class Viewfinder {
  /**
   * Oldest first.
   * @type {Results[]}
   */
  #heard = [];
  #heardAt = -Infinity;
  /** @type {{picture: ImageBitmap, results?: Results} | undefined} */
  #pair;
  #pairedAt = -Infinity;
  /** Width over height, kept through an outage so that the page does not jump. */
  #aspect = 16 / 9;

  /**
   * What to subscribe to for the pictures.
   * @param {string} source
   * @returns {Readers}
   */
  readers(source) {
    return wantsPicture() ? { [`frames/${source}`]: () => {} } : {};
  }

  /** @param {Results} results */
  hear(results) {
    const isOfSameSource = isRecent(this.#heardAt) && this.#heard[0].source === results.source;
    this.#heard = [...(isOfSameSource ? this.#heard.slice(1 - KEPT_RESULTS) : []), results];
    this.#heardAt = performance.now();
    this.fetch();
  }

  fetch = oneAtATime(async () => {
    if (!wantsPicture()) return redraw();
    const heard = this.newest() && this.#heard;
    const frame = await picture(heard?.map((results) => results.frame.index) ?? null);
    if (!frame) return;
    const decoded = await createImageBitmap(frame.jpeg);
    this.#pair?.picture.close();
    this.#pair = { picture: decoded, results: heard?.find((it) => it.frame.index === frame.index) };
    this.#pairedAt = performance.now();
    redraw();
  });

  /** Whether or not its picture has come. */
  newest() {
    return isRecent(this.#heardAt) ? this.#heard.at(-1) : undefined;
  }

  /** @returns {{picture?: ImageBitmap, results?: Results, aspect: number}} */
  shown() {
    const pair = wantsPicture() && isRecent(this.#pairedAt) ? this.#pair : undefined;
    const size = pair?.picture ?? this.newest()?.frame;
    if (size) this.#aspect = size.width / size.height;
    return { ...(pair ?? { results: this.newest() }), aspect: this.#aspect };
  }
}
