// The shell: the menu, the heading, and whichever page the address names.

import { h, mount, redraw } from "./dom.js";
import * as link from "./link.js";
import { companion } from "./pages/companion.js";
import { imitation } from "./pages/imitation.js";
import { live } from "./pages/live.js";
import { system } from "./pages/system.js";
import { teach } from "./pages/teach.js";
import { icon } from "./parts/icons.js";
import { popups } from "./parts/popups.js";
import { empty, notice, pill } from "./parts/widgets.js";
import { counted } from "./parts/words.js";
import * as robot from "./robot.js";

const POLL_MS = 1000;
const PICTURE_RETRY_MS = 100;

const pages = Object.entries({ live, teach, imitation, companion, system }).map(([name, page]) => ({
  name,
  page,
  poll: link.oneAtATime(async () => page.poll?.()),
}));

function current() {
  return pages.find(({ name }) => location.hash === `#${name}`) ?? pages[0];
}

/** A page that nobody can see asks for nothing. */
function isWatched() {
  return link.state === "open" && !document.hidden;
}

function isLost() {
  return link.state === "lost" || robot.isSilent();
}

function subscribe() {
  link.read(isWatched() && robot.status ? current().page.readers() : {});
}

async function poll() {
  redraw();
  if (!isWatched()) return;
  await robot.refresh();
  current().poll();
}

function menu() {
  const items = pages.map(({ name, page }) =>
    h(
      "a",
      { href: `#${name}`, "aria-current": page === current().page ? "page" : null },
      icon(name),
      page.label ?? page.title,
    ),
  );
  const brand = h("div.brand", {}, h("img", { src: "logo.svg", alt: "" }), "attune");
  return h("nav", { "aria-label": "Pages" }, brand, items);
}

function health() {
  if (isLost()) return pill("bad", "Not connected");
  if (!robot.status) return pill("calm", "Connecting");
  const troubled = robot.status.nodes.filter(robot.isInTrouble).length;
  const summary = troubled
    ? pill("bad", `${counted(troubled, "node")} not working`)
    : pill("good", "All working");
  return h("a", { href: "#system" }, summary);
}

function view() {
  subscribe();
  const { name, page } = current();
  const heading = h("div", {}, h("h1", {}, page.title), h("p", {}, page.about));
  const lock = robot.status?.privacy_lock && h("span.pill.calm", {}, icon("lock"), "Privacy lock");
  return [
    menu(),
    h(
      "main",
      { key: name },
      h("header", {}, heading, h("div.badges", {}, lock, health())),
      isLost() &&
        notice(
          "bad",
          "attune is not answering",
          "This page carries on by itself once it runs again.",
        ),
      robot.status
        ? h(`div.page.${name}`, { inert: isLost() }, page.view())
        : empty("link", "Waiting for attune to start"),
    ),
    popups(),
  ];
}

mount(/** @type {Element} */ (document.getElementById("console")), view);
link.connect(poll);
setInterval(poll, POLL_MS);
setInterval(() => isWatched() && current().page.viewfinder?.fetch(), PICTURE_RETRY_MS);
addEventListener("hashchange", poll);
// A hidden page is not drawn, so it cannot wait for that to unsubscribe.
document.addEventListener("visibilitychange", subscribe);
