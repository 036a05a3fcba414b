// Building the page. Text only ever goes in as text nodes, so no file name can become markup.

export const byId = (id) => document.getElementById(id);

/** `make("p.quiet", {title: "..."}, "text", child)`. Children that are false or null are left out. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

/** Make `nodes` the children of `parent`, without moving the one in focus, which would lose it. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    while (node !== next && node.contains(document.activeElement)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function notice(text) {
  const note = make("p", { onclick: () => note.remove() }, text);
  byId("notices").replaceChildren(...[...byId("notices").children].slice(-2), note);
  setTimeout(() => note.remove(), 8000);
}

/** Rounded down, so that nothing short of certain shows as 100%, and nothing under a threshold as on it. */
export const percent = (chance) => `${Math.floor(chance * 100 + 1e-6)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Leaves an unchanged text alone, which a screen reader would otherwise say again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setOptions(select, texts, chosen, prompt) {
  const options = texts.map((text) => new Option(text, text));
  const shown = JSON.stringify([texts, prompt]);
  if (select.dataset.shown !== shown) select.replaceChildren(...(prompt ? [new Option(prompt, "")] : []), ...options);
  select.dataset.shown = shown;
  select.value = chosen;
}

export function toggle(button) {
  button.ariaPressed = button.ariaPressed !== "true";
}

export const currentView = () => location.hash.match(/^#\/(read|form)$/)?.[1] ?? "draw";
export const hasKeyboard = () => matchMedia("(hover: hover)").matches;
