// The pieces that every page is made of.

import { h } from "../dom.js";
import { icon } from "./icons.js";
import { percent } from "./words.js";

/** @param {string} title @param {Child} aside what stands beside the title @param {Child[]} content */
export function card(title, aside, ...content) {
  const heading = h("div.heading", {}, h("h2", {}, title), aside);
  return h("section.card", { key: title, "aria-label": title }, heading, content);
}

/** @param {string} glyph @param {Child} label @param {View["props"]} props */
export function button(glyph, label, props) {
  return h("button.button", { type: "button", ...props }, glyph && icon(glyph), label);
}

/**
 * A button that shows only its icon.
 * @param {string} glyph
 * @param {string} label
 * @param {View["props"]} props
 */
export function tool(glyph, label, props) {
  return h(
    "button.tool",
    { type: "button", title: label, "aria-label": label, ...props },
    icon(glyph),
  );
}

/**
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {T} chosen
 * @param {(value: T) => void} choose
 */
export function segments(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) =>
    h(
      "button",
      { type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) },
      text,
    ),
  );
  return h("div.segments", { role: "group", "aria-label": label }, buttons);
}

/** @param {string} label @param {Child} control */
export function field(label, control) {
  return h("label.field", {}, h("span", {}, label), control);
}

/**
 * A form with one field named `text`.
 * @param {(text: string, form: HTMLFormElement) => void} submit
 * @param {Child[]} content
 */
export function form(submit, ...content) {
  /** @param {Event & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    submit(String(new FormData(event.target).get("text")).trim(), event.target);
  };
  return h("form.stack", { onsubmit, autocomplete: "off" }, content);
}

/** @param {Tone} tone @param {Child} text */
export function pill(tone, text) {
  return h(`span.pill.${tone}`, {}, h("i.dot"), text);
}

/** @param {Tone} tone @param {Child} title @param {Child} [detail] @param {Child} [remedy] */
export function notice(tone, title, detail, remedy) {
  const words = h("div.words", {}, h("strong", {}, title), detail && h("p", {}, detail));
  return h(
    `div.notice.${tone}`,
    { role: tone === "bad" ? "alert" : "status" },
    icon(tone),
    words,
    remedy,
  );
}

/** @param {string} glyph @param {Child} title @param {Child} [detail] @param {Child[]} more */
export function empty(glyph, title, detail, ...more) {
  const badge = h("span.badge", {}, icon(glyph));
  return h("div.empty", {}, badge, h("strong", {}, title), detail && h("p", {}, detail), more);
}

/**
 * A line of a list.
 * @param {{key?: string, class?: string | false, badge: Child, title: Child, detail?: Child}} row
 * @param {Child[]} trailing
 */
export function row({ badge, title, detail, ...props }, ...trailing) {
  const words = h("div.words", {}, h("strong", {}, title), detail && h("small", {}, detail));
  return h("li.row", props, h("span.badge", {}, badge), words, trailing);
}

/**
 * @param {Child[] | undefined} rows undefined until the node has told them
 * @param {Child} whenEmpty
 */
export function list(rows, whenEmpty) {
  if (!rows) return empty("list", "Waiting for the list");
  return rows.length ? h("ul.list", {}, rows) : whenEmpty;
}

/** @param {string} label @param {number} share @param {string} figure */
export function bar(label, share, figure) {
  const fill = h("i", { style: { width: percent(Math.min(Math.max(share, 0), 1)) } });
  return h("div.bar", {}, h("span", {}, label), h("span.track", {}, fill), h("b", {}, figure));
}
