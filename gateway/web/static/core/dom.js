/** Makes and updates elements. A string is only ever text, which is what keeps users' text from being markup. */

/**
 * @typedef {Node | string | number | false | null | undefined} Leaf
 * @typedef {Leaf | readonly any[]} Child
 * @typedef {Record<string, any>} Attributes also `on…` handlers, and `style` as an object
 */

const HANDLERS = /** @type {const} */ (["onclick", "onchange", "oninput"]);

/** @param {readonly Child[]} children @returns {Node[]} */
function nodes(children) {
  return /** @type {any[]} */ (children)
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));
}

/** @param {any} element @param {string[]} classes @param {(Attributes | Child)[]} rest */
function fill(element, classes, rest) {
  const attributes = rest[0] && Object.getPrototypeOf(rest[0]) === Object.prototype ? rest.shift() : {};
  for (const [name, value] of Object.entries(/** @type {Attributes} */ (attributes))) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") for (const key in value) element.style.setProperty(key, value[key]);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const node of nodes(/** @type {Child[]} */ (rest))) element.append(node);
  return element;
}

/**
 * An element from "tag.class.class", its attributes if it has any, and its children.
 * @param {string} spec @param {...(Attributes | Child)} rest @returns {any}
 */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag), classes, rest);
}

/** The same, in SVG. @param {string} spec @param {...(Attributes | Child)} rest @returns {any} */
export function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** @param {any} node @returns {string} */
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

/** @param {any} old @param {any} fresh */
function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) old[handler] = fresh[handler];
  patch(old, [...fresh.childNodes]);
}

/**
 * Gives `parent` these children by changing the ones it has, so that focus, selection and scrolling outlive
 * an update. An element with a `data-key` stands only for another with that key.
 * @param {Element} parent @param {...Child} children
 */
export function patch(parent, ...children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    if (old && old !== fresh) update(old, fresh);
    return old ?? fresh;
  });
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
