// Recording an action after a countdown, trying it, and forgetting it.

import { h } from "../dom.js";
import { call } from "../link.js";
import { banner, follow, nameInput } from "../parts/coaching.js";
import { icon } from "../parts/icons.js";
import { attempt, confirm } from "../parts/popups.js";
import { missing, trouble } from "../parts/trouble.js";
import {
  bar,
  button,
  card,
  empty,
  field,
  form,
  list,
  notice,
  pill,
  row,
  segments,
  tool,
} from "../parts/widgets.js";
import { counted, percent, prose } from "../parts/words.js";
import * as robot from "../robot.js";

const COUNTDOWN_S = 5;
const PRAISE_MS = 2500;

/** @type {Repertoire | undefined} */
let known;
/** @type {Lesson} */
let lesson = { state: "idle" };
const plan = { held: false, count: 3, countdown_s: COUNTDOWN_S };
let lastSeen = { label: "", atMs: -Infinity };

export async function refresh() {
  const node = robot.nodeRunning("actions");
  if (node) known = await call(node.name, "list");
}

/** @param {RobotEvent} event */
export function hear({ label }) {
  lastSeen = { label: label ?? "", atMs: performance.now() };
}

function justSeen() {
  return performance.now() - lastSeen.atMs < PRAISE_MS && lastSeen.label;
}

function isRecording() {
  return lesson.state === "countdown" || lesson.state === "watching";
}

export function prompt() {
  if (lesson.state === "countdown") {
    const seconds = h(
      "div.countdown",
      { key: lesson.seconds, role: "timer" },
      String(lesson.seconds),
    );
    return [banner("Step back, and stand at rest"), seconds];
  }
  if (lesson.state === "watching") {
    const advice = plan.held ? "Hold the pose, then rest" : "Do it, then come back to rest";
    return banner(advice, lesson.seen, lesson.count);
  }
  const label = justSeen();
  return label && banner([icon("good"), h("bdi", {}, label)]);
}

/** @param {Person[]} inView */
export function view(inView) {
  const node = robot.nodeRunning("actions");
  if (!node) {
    return card(
      "Record an action",
      null,
      missing("action", "This robot does not learn actions", "actions", "plugin"),
    );
  }
  const rows = known?.actions.map(({ label, held, demonstrations }) => {
    const detail = `${held ? "Pose" : "Movement"} · ${counted(demonstrations, "example")}`;
    const isSeen = justSeen() === label || inView.some(({ action }) => action?.label === label);
    return row(
      { key: label, badge: icon("action"), title: h("bdi", {}, label), detail },
      isSeen && pill("good", "Seen"),
      tool("bin", `Forget ${label}`, { onclick: () => forget(node.name, label) }),
    );
  });
  const none = empty(
    "action",
    "Nothing is taught yet",
    "Waving, raising a hand and pointing need no teaching.",
  );
  const training =
    known && known.training !== null && bar("Training", known.training, percent(known.training));
  return [
    card("Record an action", null, recorder(node)),
    card("Taught actions", null, training, list(rows, none)),
  ];
}

/** @param {NodeHealth} node */
function recorder(node) {
  const options = h(
    "fieldset.options",
    { disabled: isRecording() },
    segments(
      "Kind",
      [
        [false, "Movement"],
        [true, "Held pose"],
      ],
      plan.held,
      (held) => (plan.held = held),
    ),
    segments(
      "Demonstrations",
      [
        [1, "Once"],
        [3, "3 times"],
        [5, "5 times"],
      ],
      plan.count,
      (count) => (plan.count = count),
    ),
  );
  return form(
    (label) => record(node.name, label),
    trouble(node),
    field("Name", nameInput("Such as clap, or salute", isRecording())),
    options,
    isRecording()
      ? button("stop", "Cancel", {
          key: "cancel",
          onclick: () => attempt(call(node.name, "cancel")),
        })
      : button("record", "Record", { type: "submit", class: "primary" }),
    outcome(),
  );
}

function outcome() {
  if (lesson.state === "failed") return notice("bad", "Nothing was learned", prose(lesson.reason));
  if (lesson.state !== "learned") return null;
  const { label, warnings } = lesson;
  return [
    notice(
      "good",
      ["The robot has learned ", h("bdi", {}, label)],
      "Try it now, in front of the camera.",
    ),
    warnings.map((warning) => notice("warn", prose(warning))),
  ];
}

/** @param {string} node @param {string} label */
async function record(node, label) {
  lesson = { state: "countdown", label, seconds: COUNTDOWN_S };
  try {
    await call(node, "lesson", { label, ...plan });
    await follow(node, "lesson_state", (progress) => {
      lesson = progress;
      return isRecording();
    });
    await refresh();
  } catch (error) {
    lesson = { state: "failed", reason: /** @type {Error} */ (error).message };
  }
}

/** @param {string} node @param {string} label */
function forget(node, label) {
  confirm(["Forget ", h("bdi", {}, label), "?"], "All its examples are erased.", "Forget", () => {
    lesson = { state: "idle" };
    return call(node, "forget", { label }).then(refresh);
  });
}
