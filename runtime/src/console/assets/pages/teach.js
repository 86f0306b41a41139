// Teach: the picture, and beside it a person to enrol or an action to record.

import { h } from "../dom.js";
import { peopleOverlay } from "../parts/people.js";
import { sourceChooser, stage } from "../parts/stage.js";
import { perceptionTrouble } from "../parts/trouble.js";
import { Viewfinder } from "../parts/viewfinder.js";
import { segments } from "../parts/widgets.js";
import * as robot from "../robot.js";
import * as actions from "./teach-actions.js";
import * as people from "./teach-people.js";

/** @type {Viewfinder<People>} */
const viewfinder = new Viewfinder();
/** @type {[typeof people | typeof actions, string][]} */
const SUBJECTS = [
  [people, "A person"],
  [actions, "An action"],
];
let subject = SUBJECTS[0][0];

/** @type {Page} */
export const teach = {
  title: "Teach",
  about: "Give the robot a name to go with a face, or show it a new action",
  viewfinder,
  poll: () => Promise.all([people.refresh(), actions.refresh()]),
  readers: () => ({
    [`people/${robot.source()}`]: (seen) => viewfinder.hear(seen),
    "events/action": actions.hear,
    ...viewfinder.readers(robot.source()),
  }),
  view: () => [
    h(
      "div.stack",
      {},
      perceptionTrouble(),
      sourceChooser(),
      stage(viewfinder, robot.source(), peopleOverlay, subject.prompt()),
    ),
    h(
      "div.stack",
      {},
      segments("What to teach", SUBJECTS, subject, (chosen) => (subject = chosen)),
      h("div.cards", {}, subject.view(viewfinder.newest()?.people ?? [])),
    ),
  ],
};
