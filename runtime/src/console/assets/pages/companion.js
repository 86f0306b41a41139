// Companion: whether the robot plays, records or both, and the records of its sessions.

import { h } from "../dom.js";
import { call } from "../link.js";
import { Feed } from "../parts/feed.js";
import { icon } from "../parts/icons.js";
import { attempt, confirm } from "../parts/popups.js";
import { missing, trouble } from "../parts/trouble.js";
import { button, card, empty, list, notice, pill, row, tool } from "../parts/widgets.js";
import { duration, measured, prose } from "../parts/words.js";
import * as robot from "../robot.js";

const MODES = [
  {
    mode: "play",
    glyph: "play",
    title: "Play",
    about: "It greets and reacts. Nothing is recorded.",
  },
  {
    mode: "record",
    glyph: "record",
    title: "Record",
    about: "It stays quiet, and keeps a record of emotions.",
  },
  {
    mode: "play_and_record",
    glyph: "companion",
    title: "Play and record",
    about: "It reacts, and keeps the record too.",
  },
];
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const reactions = new Feed("reaction");
/** @type {CompanionState | undefined} */
let state;
/** @type {SessionRecord[] | undefined} */
let sessions;
let refusal = "";

async function refresh() {
  const node = robot.nodeRunning("companion");
  if (node) sessions = await call(node.name, "sessions");
}

/** @param {string} node @param {string} mode */
async function choose(node, mode) {
  try {
    [state, refusal] = [await call(node, "mode", { mode }), ""];
    await refresh();
  } catch (error) {
    refusal = /** @type {Error} */ (error).message;
  }
}

/** @param {string} node @param {string} id */
async function download(node, id) {
  const { record } = await call(node, "download", { id });
  const href = URL.createObjectURL(new Blob([Uint8Array.from(record)]));
  Object.assign(document.createElement("a"), { href, download: `${id}.csv.age` }).click();
  URL.revokeObjectURL(href);
}

/** @param {NodeHealth} node */
function modes(node) {
  // It waits for a missing button or speaker, and goes on recording meanwhile.
  const now = robot.isInTrouble(node) && node.state !== "waiting" ? undefined : state;
  const choices = MODES.map(({ mode, glyph, title, about }) =>
    h(
      "button.mode",
      {
        type: "button",
        "aria-pressed": mode === now?.mode,
        onclick: () => choose(node.name, mode),
      },
      h("span.badge", {}, icon(glyph)),
      h("strong", {}, title),
      h("small", {}, about),
    ),
  );
  const ailment = now?.trouble ? notice("warn", prose(now.trouble)) : trouble(node);
  return card(
    "Mode",
    now && (now.session ? pill("bad", "Recording") : pill("calm", "Not recording")),
    h("div.modes", { style: { "--lamp": now && `var(--${now.colour})` } }, choices),
    refusal && notice("bad", "The mode was not changed", prose(refusal)),
    ailment,
  );
}

/** @param {string} node @param {SessionRecord} session */
function sessionRow(node, { id, started_s, duration_s, bytes, recording }) {
  const title = DATE.format(started_s * 1000);
  const erase = () =>
    confirm(
      "Delete this record?",
      `The session of ${title} is erased from the robot.`,
      "Delete",
      () => call(node, "delete", { id }).then(refresh),
    );
  return row(
    {
      key: id,
      badge: icon("lock"),
      title,
      detail: `${duration(duration_s)} · ${measured(bytes / 1000, "kB")}`,
    },
    recording && pill("bad", "Recording"),
    button("download", "Download", { onclick: () => attempt(download(node, id)) }),
    tool("bin", "Delete", { disabled: recording, onclick: erase }),
  );
}

/** @type {Page} */
export const companion = {
  title: "Companion",
  about: "Choose what the robot does, and collect the records of its sessions",
  poll: () => Promise.all([refresh(), reactions.poll()]),
  readers() {
    const node = robot.nodeRunning("companion")?.name;
    return node
      ? { [`companion/${node}`]: (message) => (state = message), ...reactions.readers() }
      : {};
  },
  view() {
    const node = robot.nodeRunning("companion");
    if (!node) {
      return h(
        "section.card",
        {},
        missing("companion", "This robot is not set up as a companion", "companion", "plugin"),
      );
    }
    const newestFirst = sessions?.sort((a, b) => b.started_s - a.started_s);
    const howToRead =
      "records are encrypted. To read one: `attune sessions export FILE --identity KEY`";
    return [
      modes(node),
      h(
        "div.columns",
        {},
        card(
          "Session records",
          null,
          list(
            newestFirst?.map((session) => sessionRow(node.name, session)),
            empty(
              "lock",
              "No records yet",
              "A session starts when you choose a mode that records.",
            ),
          ),
          Boolean(sessions?.length) && h("p.note", {}, prose(howToRead)),
        ),
        h(
          "div.feed",
          {},
          card(
            "Reactions",
            null,
            list(reactions.rows(), empty("speech", "It has not reacted yet")),
          ),
        ),
      ),
    ];
  },
};
