// The page's end of the socket that session.rs serves: topics, commands and pictures.

import { redraw } from "./dom.js";

const RETRY_MS = 1000;
const PICTURE_HEADER_BYTES = 12;

/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const waiting = new Map();
let lastId = 0;
/** @type {WebSocket | undefined} */
let socket;
/** @type {Readers} */
let readers = {};
let subscribed = "";

/** @type {"connecting" | "open" | "lost"} */
export let state = "connecting";

/**
 * Keeps a connection for as long as the page lives.
 * @param {() => void} whenOpen
 */
export function connect(whenOpen) {
  socket = new WebSocket(`ws://${location.host}${location.pathname.replace(/[^/]*$/, "socket")}`);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    [state, subscribed] = ["open", ""];
    readMail();
    whenOpen();
  };
  socket.onmessage = ({ data }) => {
    const reply = typeof data === "string" ? JSON.parse(data) : unpackPicture(data);
    if ("error" in reply) waiting.get(reply.id)?.reject(new Error(reply.error));
    else waiting.get(reply.id)?.resolve(reply.ok);
    waiting.delete(reply.id);
    redraw();
  };
  socket.onclose = () => {
    state = "lost";
    waiting.forEach(({ reject }) => reject(new Error("the connection to attune was lost")));
    waiting.clear();
    setTimeout(connect, RETRY_MS, whenOpen);
    redraw();
  };
}

/**
 * Replaces the subscriptions, and so decides what the host computes.
 * @param {Readers} wanted
 */
export function read(wanted) {
  readers = wanted;
  const topics = Object.keys(wanted);
  if (state !== "open" || subscribed === topics.join()) return;
  subscribed = topics.join();
  request({ subscribe: topics }).catch(ignore);
}

/** @param {string} node @param {string} command @returns {Promise<any>} */
export function call(node, command, args = {}) {
  return request({ call: { v: 1, node, command, args } });
}

/**
 * The newest frame that has one of these indices or, with null, the newest of all.
 * @param {number[] | null} among
 * @returns {Promise<{index: number, jpeg: Blob} | null>}
 */
export function picture(among) {
  return request({ picture: among });
}

/** For a request that will be made again, and whose failure shows in the robot's status. */
export function ignore() {}

/**
 * Makes a request that repeats wait for its last reply.
 * @param {() => Promise<unknown>} ask
 */
export function oneAtATime(ask) {
  let isAsking = false;
  return async () => {
    if (isAsking) return;
    isAsking = true;
    await ask().catch(ignore);
    isAsking = false;
  };
}

/** @param {unknown} ask @returns {Promise<any>} */
function request(ask) {
  return new Promise((resolve, reject) => {
    if (state !== "open") return reject(new Error("attune is not connected"));
    waiting.set(++lastId, { resolve, reject });
    socket?.send(JSON.stringify({ id: lastId, ask }));
  });
}

async function readMail() {
  while (state === "open") {
    for (const [topic, message] of await request("mail").catch(() => [])) {
      try {
        (readers[topic] ?? readers[topic.replace(/\/.*/, "/")])?.(message);
      } catch (error) {
        // One odd message from a plugin must not stop all the others.
        reportError(error);
      }
    }
  }
}

/** @param {ArrayBuffer} bytes */
function unpackPicture(bytes) {
  const header = new DataView(bytes);
  const jpeg = new Blob([bytes.slice(PICTURE_HEADER_BYTES)]);
  return { id: header.getUint32(0), ok: { index: Number(header.getBigUint64(4)), jpeg } };
}
