// The page is a function of the state, and is patched in place, so that a field keeps its focus and
// a button stays under a finger. Text only ever becomes text nodes.

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, View["props"]>} */
const drawnProps = new WeakMap();
let draw = () => {};
let isDue = false;

/**
 * Besides attributes, `props` may hold `on…` handlers, a `style` object, a `key` that must match
 * for an element to be kept, and a function to call with the element `after` each patch.
 * @param {string} selector a tag and its classes, such as `p.note`
 * @param {View["props"]} props
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: flatten(children) };
}

/** @param {Element} root @param {() => Child} view */
export function mount(root, view) {
  draw = () => patchChildren(root, flatten(view()));
  redraw();
}

/** It follows every handler and every reply by itself. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

/** @param {Child} child @returns {View["children"]} */
function flatten(child) {
  return Array.isArray(child) ? child.flatMap(flatten) : [child || ""];
}

/** @param {Element} parent @param {View["children"]} views */
function patchChildren(parent, views) {
  views.forEach((view, place) => {
    const old = parent.childNodes[place];
    const node = old && fits(old, view) ? old : create(parent, view);
    if (!old) parent.append(node);
    else if (node !== old) old.replaceWith(node);
    if (typeof view !== "string") patch(/** @type {HTMLElement} */ (node), view);
    else if (node.nodeValue !== view) node.nodeValue = view;
  });
  while (parent.childNodes.length > views.length) parent.lastChild?.remove();
}

/** @param {Node} node @param {View | string} view */
function fits(node, view) {
  if (typeof view === "string") return node instanceof Text;
  const isSameTag = node instanceof Element && node.localName === view.tag;
  return isSameTag && drawnProps.get(node)?.key === view.props.key;
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
  if (typeof view === "string") return new Text();
  return document.createElementNS(view.tag === "svg" ? SVG : parent.namespaceURI, view.tag);
}

/** @param {HTMLElement} element @param {View} view */
function patch(element, { props, children }) {
  const old = drawnProps.get(element) ?? {};
  drawnProps.set(element, props);
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (value === old[name] || name === "key" || name === "after") continue;
    if (name === "style") {
      for (const property of Object.keys({ ...old.style, ...value })) {
        element.style.setProperty(property, value?.[property] ?? "");
      }
    } else if (name.startsWith("on")) {
      Object.assign(element, { [name]: value && handler(value) });
    } else if (value == null || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value);
    }
  }
  patchChildren(element, children);
  props.after?.(element);
}

/** @param {(event: Event) => void} handle */
function handler(handle) {
  return (/** @type {Event} */ event) => {
    redraw();
    handle(event);
  };
}
