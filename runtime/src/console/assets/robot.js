// What every page knows of the robot: its nodes, its plugins and its cameras.

import { call, oneAtATime } from "./link.js";

const PATIENCE_MS = 5000;
const SOUND_STATES = ["running", "starting", "paused", "finished", "standby"];

/** @type {Status | undefined} */
export let status;
/** @type {string[]} */
export let topics = [];
/**
 * By node.
 * @type {Map<string, {info?: PluginInfo, refresh: () => Promise<void>}>}
 */
const plugins = new Map();
let chosenSource = "";
let unansweredSinceMs = Infinity;

export const refresh = oneAtATime(async () => {
  unansweredSinceMs = performance.now();
  /** @type {[Status, {name: string}[]]} */
  const replies = await Promise.all([call("host", "status"), call("host", "topics")]);
  [status, topics] = [replies[0], replies[1].map(({ name }) => name)];
  unansweredSinceMs = Infinity;
  // Not awaited, since a plugin that hangs must not stop the news of it.
  for (const { name } of nodesOfKind("plugin")) {
    if (!plugins.has(name)) plugins.set(name, { refresh: oneAtATime(() => askPlugin(name)) });
    plugins.get(name)?.refresh();
  }
});

/** A host that is frozen keeps its connection. One that has never answered is still starting. */
export function isSilent() {
  return Boolean(status) && performance.now() - unansweredSinceMs > PATIENCE_MS;
}

/** @param {NodeHealth} node */
export function restart({ host, name }) {
  return call(`@${host}`, "restart", { node: name }).then(refresh);
}

/** @param {string} name */
async function askPlugin(name) {
  /** @type {PluginInfo} */
  const info = await call(name, "plugin.info");
  const plugin = plugins.get(name);
  if (plugin)
    plugin.info = { ...info, descriptor: info.descriptor ?? plugin.info?.descriptor ?? null };
}

/** A fallback's copy comes in place of the node only once it has taken over. */
function workingNodes() {
  const nodes = (status?.nodes ?? []).filter((node) => node.state !== "standby");
  /** @param {NodeHealth} node */
  const isReplaced = (node) =>
    node.state === "unreachable" &&
    nodes.some((other) => other !== node && other.name === node.name);
  return nodes.filter((node) => !isReplaced(node));
}

/** @param {string} kind */
export function nodesOfKind(kind) {
  return workingNodes().filter((node) => node.kind === kind);
}

/** @param {string} name */
export function node(name) {
  return workingNodes().find((node) => node.name === name);
}

/** @param {string} node */
export function pluginInfo(node) {
  return plugins.get(node)?.info;
}

/**
 * The node that runs this plugin. One that has never described itself is known by its own name.
 * @param {string} plugin
 * @returns {NodeHealth | undefined}
 */
export function nodeRunning(plugin) {
  return nodesOfKind("plugin").find(
    ({ name }) => (pluginInfo(name)?.descriptor?.name ?? name) === plugin,
  );
}

/** @param {NodeHealth} node */
export function isInTrouble(node) {
  return !SOUND_STATES.includes(node.state);
}

/** Those whose people are perceived come first. */
export function sources() {
  /** @param {string} family */
  const members = (family) =>
    topics.filter((topic) => topic.startsWith(family)).map((topic) => topic.slice(family.length));
  return [...new Set([...members("people/"), ...members("frames/")])];
}

/** The camera that the pages show. */
export function source() {
  return sources().includes(chosenSource) ? chosenSource : (sources()[0] ?? "camera");
}

/** @param {string} name */
export function chooseSource(name) {
  chosenSource = name;
}
