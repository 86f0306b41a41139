// System: the hosts, their nodes and the links between them.

import { h } from "../dom.js";
import { filledLine } from "../parts/charts.js";
import { attempt } from "../parts/popups.js";
import { button, card, pill, tool } from "../parts/widgets.js";
import { capitalised, measured, prose } from "../parts/words.js";
import * as robot from "../robot.js";
import { pluginCards } from "./system-plugins.js";

const KEPT_RATES = 30;

/**
 * By host and node, one a second.
 * @type {Map<string, number[]>}
 */
let rates = new Map();
let isExercising = false;

/** @param {NodeHealth} node */
function address({ host, name }) {
  return `${host}/${name}`;
}

/** @param {NodeHealth} node */
function statePill(node) {
  if (node.state === "running") return node.idle ? pill("calm", "Idle") : pill("good", "Running");
  const isPassing = node.state === "restarting" || node.state === "waiting";
  return pill(
    isPassing ? "warn" : robot.isInTrouble(node) ? "bad" : "calm",
    capitalised(node.state),
  );
}

/** @param {string[]} headings @param {Child[]} entries */
function table(headings, entries) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  return h("div.table", {}, h("table", {}, head, entries));
}

/**
 * A line of a table, with its last error beneath.
 * @param {string} name
 * @param {Child[]} cells
 * @param {string | null} error
 */
function entry(name, cells, error) {
  const beneath =
    error && h("tr.error", {}, h("td", { colspan: cells.length }, "Last error: ", prose(error)));
  return h(
    "tbody",
    { key: name, "aria-label": name },
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
    beneath,
  );
}

/** @param {NodeHealth} node */
function nodeEntry(node) {
  const history = rates.get(address(node)) ?? [];
  const most = Math.max(1, ...history) * 1.2;
  const points = history.map((rate, at) => [
    1 - (history.length - 1 - at) / (KEPT_RATES - 1),
    rate / most,
  ]);
  const restart = () => attempt(robot.restart(node));
  const kind = [node.kind !== node.name && node.kind, node.device].filter(Boolean).join(" · ");
  const cells = [
    h("div.words", {}, h("strong", {}, node.name), kind && h("small", {}, kind)),
    statePill(node),
    h(
      "div.rate",
      {},
      filledLine("Recent rate", points),
      h("span", {}, measured(node.state === "unreachable" ? null : node.rate_hz, "Hz")),
    ),
    measured(node.latency_ms, "ms"),
    String(node.drops),
    String(node.restarts),
    tool("restart", `Restart ${node.name}`, {
      disabled: node.state === "unreachable",
      onclick: restart,
    }),
  ];
  return entry(node.name, cells, node.last_error);
}

/** @param {LinkHealth} link */
function linkEntry(link) {
  const cells = [
    h("strong", {}, link.host),
    link.up ? pill("good", "Up") : pill("bad", "Down"),
    measured(link.round_trip_ms, "ms"),
    measured(link.clock_ahead_ms, "ms"),
    measured(link.sent_mbit_s, "Mbit/s", 2),
    measured(link.received_mbit_s, "Mbit/s", 2),
    String(link.drops),
  ];
  return entry(link.host, cells, link.trouble);
}

/** @param {Status} status @param {string[]} hosts */
function summary({ nodes, links, rejected }, hosts) {
  /** @param {string} label @param {number} count @param {number} [of] */
  const tile = (label, count, of) =>
    h(
      "div.card.tile",
      { class: count < (of ?? 0) && "bad" },
      h("small", {}, label),
      h("b", {}, String(count), of !== undefined && h("span", {}, ` of ${of}`)),
    );
  return h(
    "div.tiles",
    {},
    tile("Hosts in reach", hosts.length - links.filter((link) => !link.up).length, hosts.length),
    tile("Nodes working", nodes.filter((node) => !robot.isInTrouble(node)).length, nodes.length),
    tile(
      "Restarts",
      nodes.reduce((sum, node) => sum + node.restarts, 0),
    ),
    tile("Rejected messages", rejected),
  );
}

/** Only what has a subscriber is computed, so an idle robot has no rates to show. */
function exercise() {
  const props = { "aria-pressed": isExercising, onclick: () => (isExercising = !isExercising) };
  const why = h("small", {}, "A node is idle while nothing reads it");
  return (
    robot.nodesOfKind("people").length > 0 &&
    h("div.buttons", {}, why, button("live", "Keep perceiving", props))
  );
}

/** @type {Page} */
export const system = {
  title: "System",
  about: "How each part of the robot is doing",
  readers: () => /** @type {Readers} */ (isExercising ? { "people/": () => {} } : {}),
  async poll() {
    /** @param {NodeHealth} node */
    const extended = (node) =>
      [...(rates.get(address(node)) ?? []), node.rate_hz].slice(-KEPT_RATES);
    rates = new Map(robot.status?.nodes.map((node) => [address(node), extended(node)]));
  },
  view() {
    if (!robot.status) return null;
    const { host: here, nodes, links } = robot.status;
    const hosts = [here, ...links.map((link) => link.host)];
    const hostCards = hosts.map((host) =>
      card(
        `Nodes on ${host}`,
        host === here && exercise(),
        table(
          ["Node", "State", "Rate", "Latency", "Drops", "Restarts", ""],
          nodes.filter((node) => node.host === host).map(nodeEntry),
        ),
      ),
    );
    const linkTable = table(
      ["To", "State", "Round trip", "Clock ahead", "Sent", "Received", "Drops"],
      links.map(linkEntry),
    );
    return [
      summary(robot.status, hosts),
      hostCards,
      links.length > 0 && card(`Links from ${here}`, null, linkTable),
      pluginCards(),
    ];
  },
};
