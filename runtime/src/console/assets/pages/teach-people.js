// Enrolling whoever is at the camera, and forgetting them.

import { h } from "../dom.js";
import { call } from "../link.js";
import { banner, follow, nameInput } from "../parts/coaching.js";
import { initial } from "../parts/people.js";
import { confirm } from "../parts/popups.js";
import { missing, trouble } from "../parts/trouble.js";
import {
  button,
  card,
  empty,
  field,
  form,
  list,
  notice,
  pill,
  row,
  tool,
} from "../parts/widgets.js";
import { counted, prose } from "../parts/words.js";
import * as robot from "../robot.js";

/** As many as the identity node takes from a camera. */
const VIEWS = 8;

/** @type {{name: string, views: number}[] | undefined} */
let known;
/** @type {Enrolment | undefined} */
let enrolment;
let pupil = "";

export async function refresh() {
  const [node] = robot.nodesOfKind("identity");
  if (node) known = await call(node.name, "list");
}

export function prompt() {
  if (enrolment?.state !== "pending") return null;
  const { views, hint } = enrolment;
  const advice =
    views < VIEWS ? "Look at the camera, and turn your head a little" : "Learning the face";
  return banner(hint ? prose(hint) : advice, views, VIEWS);
}

/** @param {Person[]} inView */
export function view(inView) {
  const [node] = robot.nodesOfKind("identity");
  if (!node) {
    return card(
      "Enrol a person",
      null,
      missing("person", "This robot does not learn names", "identity", "kind"),
    );
  }
  const isBusy = enrolment?.state === "pending";
  const rows = known?.map(({ name, views }) =>
    row(
      {
        key: name,
        badge: initial(name),
        title: h("bdi", {}, name),
        detail: counted(views, "view"),
      },
      inView.some((person) => person.name === name) && pill("good", "In view"),
      tool("bin", `Forget ${name}`, { onclick: () => forget(node.name, name) }),
    ),
  );
  return [
    card(
      "Enrol a person",
      null,
      form(
        (name, element) => enrol(node.name, name, element),
        trouble(node),
        h("p.note", {}, "They stand alone at the camera for a few seconds. No picture is stored."),
        field("Name", nameInput("What is this person called?", isBusy)),
        button("person", isBusy ? "Enrolling…" : "Enrol", {
          type: "submit",
          class: "primary",
          disabled: isBusy,
        }),
        outcome(),
      ),
    ),
    card("Known people", null, list(rows, empty("person", "Nobody is enrolled yet"))),
  ];
}

function outcome() {
  if (enrolment?.state === "refused")
    return notice("bad", "Nobody was enrolled", prose(enrolment.reason));
  return (
    enrolment?.state === "done" && notice("good", ["The robot now knows ", h("bdi", {}, pupil)])
  );
}

/** @param {string} node @param {string} name @param {HTMLFormElement} element */
async function enrol(node, name, element) {
  [pupil, enrolment] = [name, { state: "pending", views: 0, hint: null }];
  try {
    await call(node, "enroll", { name });
    await follow(node, "enrolment", (progress) => {
      enrolment = progress;
      if (progress.state === "done") element.reset();
      return progress.state === "pending";
    });
    await refresh();
  } catch (error) {
    enrolment = { state: "refused", reason: /** @type {Error} */ (error).message };
  }
}

/** @param {string} node @param {string} name */
function forget(node, name) {
  confirm(
    ["Forget ", h("bdi", {}, name), "?"],
    "All that the robot knows of their face is erased.",
    "Forget",
    () => {
      enrolment = undefined;
      return call(node, "forget", { name }).then(refresh);
    },
  );
}
