// Numbers, times and the program's messages, as a person would write them.

import { h } from "../dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The program quotes names and commands in backticks.
 * @param {string} message
 */
export function prose(message) {
  const parts = capitalised(message).split(/`([^`]*)`/);
  return parts.map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

/** @param {number | null} value @param {string} unit */
export function measured(value, unit, decimals = 1) {
  return value === null ? "–" : `${value.toFixed(decimals)} ${unit}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

/** @param {number} unixNs */
export function timeOfDay(unixNs) {
  return CLOCK.format(unixNs / 1e6);
}

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${minutes ? `${minutes} min ` : ""}${Math.floor(seconds % 60)} s`;
}
