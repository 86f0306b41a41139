// The recent events, in words. What was missed is fetched from the host's history.

import { h } from "../dom.js";
import { call } from "../link.js";
import { icon } from "./icons.js";
import { emotionKey, nameOf } from "./people.js";
import { row } from "./widgets.js";
import { timeOfDay } from "./words.js";

const KEPT = 60;
/** A longer pause between polls means that the page was away. */
const AWAY_MS = 2000;

const ENGAGEMENT = new Map([
  ["engaging", "turns to the robot"],
  ["engaged", "is engaged"],
  ["disengaging", "is turning away"],
  ["disengaged", "is not engaged"],
]);

export class Feed {
  /**
   * Newest first.
   * @type {RobotEvent[]}
   */
  #events = [];
  /**
   * By id.
   * @type {Map<string | null, string>}
   */
  #names = new Map();
  #polledMs = -Infinity;
  /**
   * Heard while the history is on its way.
   * @type {RobotEvent[] | undefined}
   */
  #meanwhile;
  #kind;

  /** @param {string} kind the one kind to keep, or all */
  constructor(kind = "") {
    this.#kind = kind;
  }

  /** @returns {Readers} */
  readers() {
    return { [`events/${this.#kind}`]: (event) => this.#hear(event) };
  }

  async poll() {
    if (performance.now() - this.#polledMs > AWAY_MS) {
      this.#meanwhile = [];
      /** @type {{events: RobotEvent[]}} */
      const { events } = await call("host", "history");
      this.#events = [];
      [...events, ...this.#meanwhile].forEach((event) => this.#add(event));
      this.#meanwhile = undefined;
    }
    this.#polledMs = performance.now();
  }

  /**
   * Names that came in the middle of a visit have no event.
   * @param {People} seen
   */
  learnNames({ people }) {
    for (const { id, name } of people) if (name) this.#names.set(id, name);
  }

  rows() {
    return this.#events.map((event) => {
      const [glyph, ...words] = told(event);
      const who = event.person && [nameOf(event.person, this.#names.get(event.person)), " "];
      const title = [event.kind !== "reaction" && who, h("span", {}, words)];
      const detail = event.kind === "reaction" && [who && [who, "· "], event.label];
      return row(
        { badge: icon(glyph), title, detail },
        h("time", {}, timeOfDay(event.captured_ns)),
      );
    });
  }

  /** @param {RobotEvent} event */
  #hear(event) {
    this.#meanwhile?.push(event);
    if (this.#ahead(event) > 1) this.#polledMs = -Infinity;
    this.#add(event);
  }

  /**
   * How far it is numbered after the last of its kind.
   * @param {RobotEvent} event
   */
  #ahead({ kind, run, seq }) {
    return seq - (this.#events.find((it) => it.kind === kind && it.run === run)?.seq ?? seq - 1);
  }

  /** @param {RobotEvent} event */
  #add(event) {
    if (event.kind === "recognized" && event.label) this.#names.set(event.person, event.label);
    if ((this.#kind && event.kind !== this.#kind) || this.#ahead(event) < 1) return;
    this.#events.unshift(event);
    this.#events.splice(KEPT);
  }
}

/**
 * An icon, then what follows the person's name.
 * @param {RobotEvent} event
 * @returns {[string, ...Child[]]}
 */
function told({ kind, label, say, sound }) {
  switch (kind) {
    case "arrived":
    case "left":
      return [kind, kind];
    case "recognized":
      return ["person", label ? "was recognised" : "is not known by name"];
    case "emotion":
      return [
        kind,
        "looks ",
        emotionKey(label ?? "neutral", label === "contempt" ? "contemptuous" : label),
      ];
    case "engagement":
      return [kind, ENGAGEMENT.get(label ?? "") ?? "cannot be seen well"];
    case "action":
      return [kind, "did ", h("bdi.doing", {}, label)];
    case "reaction":
      return ["speech", say ? `“${say}”` : `The robot plays ${sound ?? "nothing"}`];
    default:
      return ["calm", kind, label && `: ${label}`];
  }
}
