// The plugins: what each says of itself, its log, and a way to send any of its commands.

import { h } from "../dom.js";
import { call } from "../link.js";
import { attempt, closeDialog, openDialog } from "../parts/popups.js";
import { button, card, field, form, notice, tool } from "../parts/widgets.js";
import { prose } from "../parts/words.js";
import * as robot from "../robot.js";

const LOG_LINES = 200;
const LONGEST_REPLY = 20_000;

export function pluginCards() {
  const nodes = robot.nodesOfKind("plugin");
  return (
    nodes.length > 0 && [h("h2.section", {}, "Plugins"), h("div.cards", {}, nodes.map(pluginCard))]
  );
}

/** @param {NodeHealth} node */
function pluginCard({ name }) {
  const { descriptor, load_error } = robot.pluginInfo(name) ?? {};
  const commands = descriptor?.commands.map((command) =>
    button("", command.name, {
      class: "command",
      title: command.about,
      onclick: () => compose(name, command),
    }),
  );
  return card(
    name,
    h(
      "div.buttons",
      {},
      descriptor && h("small", {}, `${descriptor.name} ${descriptor.version}`),
      tool("list", `Log of ${name}`, { onclick: () => attempt(showLog(name)) }),
    ),
    h("p.note", {}, descriptor ? prose(descriptor.about) : "It has not described itself."),
    load_error && notice("bad", "Its file cannot be loaded", prose(load_error)),
    h("div.commands", {}, commands),
  );
}

/** @param {Child[]} more */
function footer(...more) {
  return h("div.buttons", {}, button("", "Close", { onclick: closeDialog }), more);
}

/** @param {string} node */
async function showLog(node) {
  /** @type {string} */
  const log = await call(node, "plugin.logs", { lines: LOG_LINES });
  openDialog(`Log of ${node}`, () => [
    log ? h("pre", {}, log) : h("p", {}, "It has printed nothing."),
    footer(),
  ]);
}

/** @param {string} node @param {PluginCommand} command */
function compose(node, { name, about }) {
  /** @type {Child} */
  let reply;
  /** @param {string} args */
  const send = async (args) => {
    try {
      const result = JSON.stringify(await call(node, name, JSON.parse(args || "{}")), null, 2);
      reply = h(
        "pre",
        { role: "status" },
        result.slice(0, LONGEST_REPLY),
        result.length > LONGEST_REPLY && "…",
      );
    } catch (error) {
      const title = error instanceof SyntaxError ? "The arguments are not JSON" : "It was refused";
      reply = notice("bad", title, prose(/** @type {Error} */ (error).message));
    }
  };
  openDialog(`${node}: ${name}`, () =>
    form(
      send,
      h("p", {}, prose(about)),
      field(
        "Arguments, as JSON",
        h("textarea", { name: "text", rows: 3, placeholder: "{}", spellcheck: "false" }),
      ),
      reply,
      footer(button("", "Send", { type: "submit", class: "primary" })),
    ),
  );
}
