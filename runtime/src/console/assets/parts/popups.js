// What comes over the page: a dialog, or a passing message.

import { h, redraw } from "../dom.js";
import { button, notice } from "./widgets.js";
import { prose } from "./words.js";

const TOAST_MS = 7000;

/** @type {{title: Child, view: () => Child} | undefined} */
let dialog;
/** @type {View | undefined} */
let toast;
let toastTimer = 0;

export function popups() {
  /** @param {HTMLDialogElement} element */
  const after = (element) => element.open || element.showModal();
  const props = { after, onclose: closeDialog, "aria-labelledby": "dialog-title" };
  return [
    dialog && h("dialog", props, h("h2", { id: "dialog-title" }, dialog.title), dialog.view()),
    toast && h("div.toast", { onclick: () => (toast = undefined) }, toast),
  ];
}

/** @param {Child} title @param {() => Child} view */
export function openDialog(title, view) {
  dialog = { title, view };
}

export function closeDialog() {
  dialog = undefined;
}

/**
 * Asks before something is erased.
 * @param {Child} question @param {string} consequence @param {string} verb
 * @param {() => Promise<unknown>} erase
 */
export function confirm(question, consequence, verb, erase) {
  const agree = () => {
    closeDialog();
    attempt(erase());
  };
  openDialog(question, () => [
    h("p", {}, consequence),
    h(
      "div.buttons",
      {},
      button("", "Keep", { onclick: closeDialog }),
      button("bin", verb, { class: "danger", onclick: agree }),
    ),
  ]);
}

/**
 * Tells the user if it fails.
 * @param {Promise<unknown>} work
 */
export function attempt(work) {
  return work.catch((error) => {
    toast = notice("bad", "That did not work", prose(error.message));
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => {
      toast = undefined;
      redraw();
    }, TOAST_MS);
  });
}
