// Each person's emotion over the last minute.

import { h } from "../dom.js";
import { area, axis, chart } from "./charts.js";
import { EMOTIONS, avatar, emotionKey, nameOf } from "./people.js";
import { card } from "./widgets.js";

const SPAN_MS = 60_000;
const SAMPLE_MS = 200;
/** A longer silence is drawn as a gap. */
const GAP_MS = 1500;
/** Of those who have gone, only the latest keep their line. */
const MOST_LINES_WITH_ABSENT = 3;

/** @typedef {{atMs: number, scores: Record<string, number>}} Sample */

export class Moods {
  /**
   * By id. Each stretch is unbroken.
   * @type {Map<string, {person: Person, seenMs: number, stretches: Sample[][]}>}
   */
  #tracks = new Map();

  /** @param {People} seen */
  hear({ people }) {
    const atMs = performance.now();
    for (const person of people) {
      const stretches = this.#tracks.get(person.id)?.stretches ?? [];
      this.#tracks.set(person.id, { person, seenMs: atMs, stretches });
      const scores = person.face?.emotion?.scores;
      const sinceMs = atMs - (stretches.at(-1)?.at(-1)?.atMs ?? -Infinity);
      if (!scores || sinceMs < SAMPLE_MS) continue;
      if (sinceMs > GAP_MS) stretches.push([]);
      stretches.at(-1)?.push({ atMs, scores });
    }
  }

  /** @param {Child} whenEmpty */
  view(whenEmpty) {
    const nowMs = performance.now();
    this.#forgetBefore(nowMs - SPAN_MS);
    const tracks = [...this.#tracks.values()];
    const present = tracks.filter(({ seenMs }) => nowMs - seenMs < GAP_MS);
    const absent = tracks
      .filter((track) => !present.includes(track))
      .sort((a, b) => b.seenMs - a.seenMs);
    const shown = [...present, ...absent].slice(
      0,
      Math.max(present.length, MOST_LINES_WITH_ABSENT),
    );
    const lines = shown.map((track) =>
      h(
        "li.mood",
        { key: track.person.id, class: absent.includes(track) && "absent" },
        who(track.person, present.includes(track)),
        bands(track.stretches, nowMs),
      ),
    );
    const legend = h(
      "div.legend",
      {},
      EMOTIONS.map((emotion) => emotionKey(emotion)),
    );
    if (!lines.length) return card("Emotion over time", null, whenEmpty);
    return card(
      "Emotion over time",
      legend,
      h("ul.moods", {}, lines),
      axis("a minute ago", "30 s", "now"),
    );
  }

  /** @param {number} startMs */
  #forgetBefore(startMs) {
    for (const [id, track] of this.#tracks) {
      const cut = track.stretches.map((samples) => samples.filter(({ atMs }) => atMs >= startMs));
      track.stretches = cut.filter((samples) => samples.length);
      if (track.seenMs < startMs) this.#tracks.delete(id);
    }
  }
}

/** @param {Person} person @param {boolean} isPresent */
function who({ id, name, face, engagement, speaking }, isPresent) {
  const signs = [
    face?.emotion?.label,
    speaking ? "speaking" : engagement !== "unknown" && engagement,
  ];
  const detail = isPresent ? signs.filter(Boolean).join(" · ") || "in view" : "out of view";
  const words = h("div.words", {}, h("strong", {}, nameOf(id, name)), h("small", {}, detail));
  return h("div.who", {}, avatar(id, name), words);
}

/**
 * The scores, stacked. Each band reaches down to the foot, and the next is painted over it.
 * @param {Sample[][]} stretches @param {number} nowMs
 */
function bands(stretches, nowMs) {
  const paths = EMOTIONS.map((emotion, place) => {
    const stacked = EMOTIONS.slice(0, place + 1);
    /** @param {Sample} sample */
    const point = ({ atMs, scores }) => [
      1 - (nowMs - atMs) / SPAN_MS,
      stacked.reduce((sum, name) => sum + (scores[name] ?? 0), 0),
    ];
    const d = stretches.map((samples) => area(samples.map(point))).join("");
    return h("path", { d, style: { fill: `var(--${emotion})` } });
  });
  return chart("Emotion scores over the last minute", paths.reverse());
}
