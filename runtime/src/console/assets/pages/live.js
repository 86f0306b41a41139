// Live: who is in front of the robot, how they have looked, and what has happened.

import { h } from "../dom.js";
import { Feed } from "../parts/feed.js";
import { Moods } from "../parts/moods.js";
import { peopleOverlay } from "../parts/people.js";
import { sourceChooser, stage } from "../parts/stage.js";
import { perceptionTrouble } from "../parts/trouble.js";
import { Viewfinder } from "../parts/viewfinder.js";
import { card, empty, list } from "../parts/widgets.js";
import * as robot from "../robot.js";

/** @type {Viewfinder<People>} */
const viewfinder = new Viewfinder();
const [moods, feed] = [new Moods(), new Feed()];

/** @param {People} seen */
function hear(seen) {
  viewfinder.hear(seen);
  moods.hear(seen);
  feed.learnNames(seen);
}

/** Silence is not an empty room. */
function whyNoLines() {
  if (viewfinder.newest()) {
    return empty(
      "person",
      "Nobody is in view",
      "Whoever steps in front of the camera gets a line here.",
    );
  }
  if (robot.topics.includes(`people/${robot.source()}`)) {
    return empty(
      "person",
      "Waiting for results",
      "The robot cannot tell just now whether anyone is there.",
    );
  }
  return empty(
    "person",
    "Nothing looks for people in this camera",
    "That takes a faces node and a people node.",
  );
}

/** @type {Page} */
export const live = {
  title: "Live",
  about: "Who is in front of the robot, how they look and what they do",
  viewfinder,
  poll: () => feed.poll(),
  readers: () => ({
    [`people/${robot.source()}`]: hear,
    ...viewfinder.readers(robot.source()),
    ...feed.readers(),
  }),
  view: () => [
    h(
      "div.stack",
      {},
      perceptionTrouble("identity"),
      sourceChooser(),
      stage(viewfinder, robot.source(), peopleOverlay),
      moods.view(whyNoLines()),
    ),
    h(
      "div.feed",
      {},
      card(
        "Events",
        null,
        list(
          feed.rows(),
          empty(
            "list",
            "Nothing has happened yet",
            "Arrivals, emotions and actions are listed here.",
          ),
        ),
      ),
    ),
  ],
};
