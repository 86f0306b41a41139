// How the game is going: its rhythm, the learning curve, and what the robot has learned or sees.

import { h } from "../dom.js";
import { axis, filledLine, line } from "../parts/charts.js";
import { bar, card, empty, pill } from "../parts/widgets.js";
import { capitalised, counted, measured, percent } from "../parts/words.js";

const RHYTHM_SPAN_NS = 12e9;
/** Each point of the curve is the share of this many turns. */
const WINDOW = 8;
const LEAST_TURNS_ACROSS = 16;

/** @type {Valued<Rhythm>[]} */
let beats = [];
/** @type {Recognition | undefined} */
let recognition;
/**
 * For each turn that had a partner, whether the robot read their face rightly.
 * @type {boolean[]}
 */
const turns = [];

/** @param {Valued<Rhythm>} beat */
export function hearRhythm(beat) {
  beats = [
    ...beats.filter((old) => Math.abs(beat.captured_ns - old.captured_ns) < RHYTHM_SPAN_NS),
    beat,
  ];
}

/** @param {Valued<Recognition>} message */
export function hearRecognition({ value }) {
  recognition = value;
}

/**
 * A turn is learned only once it has ended, so its last reading is a fair test.
 * @param {string | null} shown
 */
export function endTurn(shown) {
  if (shown && beats.at(-1)?.value.engaged) turns.push(recognition?.expression === shown);
}

/** @param {Shown["phase"]} phase @param {GameMemory} memory */
export function view(phase, memory) {
  return [rhythm(), curve(), phase === "mirror" ? scores() : lessons(memory)];
}

function rhythm() {
  const last = beats.at(-1);
  if (!last) return card("Rhythm", null, empty("system", "No movement yet"));
  const most = Math.max(...beats.map(({ value }) => value.motion)) || 1;
  /** @param {Valued<Rhythm>} beat */
  const x = (beat) => 1 - (last.captured_ns - beat.captured_ns) / RHYTHM_SPAN_NS;
  const onsets = beats
    .filter(({ value }) => value.onset)
    .map((beat) =>
      line([
        [x(beat), 0],
        [x(beat), 1],
      ]),
    );
  const { engaged, period_s } = last.value;
  const verdict = engaged
    ? pill("good", `In step, every ${measured(period_s, "s")}`)
    : pill("warn", "No partner yet");
  return card(
    "Rhythm",
    engaged !== null && verdict,
    filledLine(
      "Movement over the last 12 seconds",
      beats.map((beat) => [x(beat), (0.95 * beat.value.motion) / most]),
      h("path.guide", { d: onsets.join("") }),
      h("path.expected", {
        d: line(beats.map((beat) => [x(beat), 0.95 * Math.min(beat.value.expectation, 1)])),
      }),
    ),
    axis(
      "12 s ago",
      [h("span.key", {}, h("i.dot"), "moved"), h("span.key.expected", {}, h("i.dot"), "expected")],
      "now",
    ),
  );
}

function curve() {
  if (!turns.length) {
    return card(
      "Learning curve",
      null,
      empty("curve", "No turns yet", "It rises as the robot learns to read you."),
    );
  }
  const shares = turns.map((_, turn) => {
    const recent = turns.slice(Math.max(turn + 1 - WINDOW, 0), turn + 1);
    return recent.filter(Boolean).length / recent.length;
  });
  const across = Math.max(turns.length, LEAST_TURNS_ACROSS);
  const points = [shares[0], ...shares].map((share, turn) => [turn / across, 0.02 + 0.96 * share]);
  return card(
    "Learning curve",
    h("b.figure", {}, `${percent(shares[shares.length - 1])} right`),
    filledLine(
      "Share of recent turns that were read rightly",
      points,
      h("path.guide", {
        d: line([
          [0, 0.5],
          [1, 0.5],
        ]),
      }),
    ),
    axis("start", `${counted(turns.length, "turn")} played`, `turn ${across}`),
  );
}

/** @param {GameMemory} memory */
function lessons({ lessons, nobody_lessons }) {
  const counts = Object.entries(lessons);
  if (!counts.length) return card("Lessons", null, empty("teach", "Nothing is learned yet"));
  counts.push(["empty room", nobody_lessons]);
  const most = Math.max(20, ...counts.map(([, count]) => count));
  const advice =
    !nobody_lessons &&
    h("p.note", {}, "Step out of view for 20 seconds too, to show it an empty room.");
  return card(
    "Lessons",
    null,
    h(
      "div.bars",
      {},
      counts.map(([name, count]) => bar(capitalised(name), count / most, String(count))),
    ),
    advice,
  );
}

function scores() {
  const bars = Object.entries(recognition?.scores ?? {}).map(([name, score]) =>
    bar(capitalised(name), score, score.toFixed(2)),
  );
  return card("What it sees", null, h("div.bars", {}, bars));
}
