// Key and pointer events, with old fields beside new, and the default actions that a browser keeps for real ones.
import { windowSize } from "./native.js";
import { Problem } from "./problem.js";
import { gameNow } from "./time.js";

export const BUTTONS = { left: [0, 1], middle: [1, 4], right: [2, 2] };
const TEXT_FIELDS = ":read-write";
const SPACE_CLICKS = "button, [type=button], [type=submit], [type=checkbox], [type=radio]";
const DISABLED_CONTROL = ":is(button, input, select, textarea):disabled";

const modifiers = { shiftKey: false, ctrlKey: false, altKey: false, metaKey: false };
const MODIFIER_FIELDS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey", Meta: "metaKey" };
const pointer = { x: 0, y: 0, buttons: 0, over: null, pressed: null };
// Space clicks a button as it comes up, but not one that got the focus while it was down.
let spacedOn = null;

/** Whether the page let the event's default action stand. */
function dispatch(target, Kind, type, fields) {
  const event = new Kind(type, {
    bubbles: true,
    cancelable: true,
    composed: true,
    view: window,
    ...modifiers,
    ...fields,
  });
  Object.defineProperty(event, "timeStamp", { __proto__: null, value: gameNow() });
  return target.dispatchEvent(event);
}

const isUsable = (element) =>
  !element.matches(":disabled") && !element.closest("[inert]") && element.checkVisibility({ visibilityProperty: true });

function focusedElement() {
  let focused = document.activeElement ?? document.documentElement;
  while (focused.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused;
}

function keyTarget() {
  // A browser takes the focus from a control that was hidden or disabled, but only as it next draws.
  if (!isUsable(focusedElement())) focusedElement().blur();
  const focused = focusedElement();
  if (focused !== document.body || document.querySelector(":modal")) return focused;
  // A canvas that takes keys would have been clicked first. Its events still bubble to the document.
  return [...document.querySelectorAll("canvas[tabindex]")].find(isUsable) ?? focused;
}

/** Enter in a field presses the form's first submit button, if it has one, which does nothing if that is disabled. */
function submitFrom({ form }) {
  const controls = [...(form?.querySelectorAll("button, input") ?? [])];
  const button = controls.find(({ type }) => type === "submit" || type === "image");
  if (button) button.click();
  else if (controls.filter((control) => control.matches(TEXT_FIELDS)).length === 1)
    HTMLFormElement.prototype.requestSubmit.call(form);
}

export function sendKey({ code, keyCode, key: plain, shifted, location, shiftKey: withShift }, isDown) {
  if (plain in MODIFIER_FIELDS) modifiers[MODIFIER_FIELDS[plain]] = isDown;
  const shiftKey = withShift || modifiers.shiftKey;
  const key = shiftKey ? shifted : plain;
  const target = keyTarget();
  const send = (type, fields) => dispatch(target, KeyboardEvent, type, { key, code, location, shiftKey, ...fields });
  if (isDown && key === " ") spacedOn = target;
  if (!send(isDown ? "keydown" : "keyup", { keyCode, which: keyCode })) return;
  if (!isDown) {
    if (key === " " && target === spacedOn && target.matches(SPACE_CLICKS)) target.click();
    return;
  }
  if (key === "Backspace" && target.matches(TEXT_FIELDS)) document.execCommand("delete");
  const charCode = key === "Enter" ? 13 : [...key].length === 1 && key.codePointAt(0);
  if (!charCode || modifiers.ctrlKey || modifiers.metaKey) return;
  if (!send("keypress", { charCode, keyCode: charCode, which: charCode })) return;
  if (key === "Enter" && target.matches("button, a[href], [type=button], [type=submit]")) target.click();
  else if (key === "Enter" && target.matches("input")) submitFrom(target);
  else if (target.matches(TEXT_FIELDS)) document.execCommand("insertText", false, key === "Enter" ? "\n" : key);
}

function sendMouse(target, Kind, type, fields) {
  const { x, y, buttons } = pointer;
  const place = { clientX: x, clientY: y, screenX: x, screenY: y, buttons };
  const device = { pointerId: 1, pointerType: "mouse", isPrimary: true, pressure: buttons ? 0.5 : 0 };
  return dispatch(target, Kind, type, { ...place, ...device, ...fields });
}

function sendBoth(target, type, fields) {
  const allowed = sendMouse(target, PointerEvent, `pointer${type}`, { button: -1, ...fields });
  if ((type === "down" || type === "up") && target.closest(DISABLED_CONTROL)) return false;
  // Cancelling `pointerdown` is how a page asks for no mouse event after it.
  return (allowed || type !== "down") && sendMouse(target, MouseEvent, `mouse${type}`, fields);
}

function underPointer() {
  let target = document.pointerLockElement ?? document.elementFromPoint(pointer.x, pointer.y);
  for (let inner; (inner = target?.shadowRoot?.elementFromPoint(pointer.x, pointer.y)) && inner !== target;)
    target = inner;
  return target ?? document.documentElement;
}

export function movePointer(x, y) {
  const [width, height] = windowSize();
  // Only a drag, or a locked pointer, goes on beyond the window's edge.
  if (!(x >= 0 && x < width && y >= 0 && y < height) && !pointer.buttons && !document.pointerLockElement)
    throw new Problem("bad-step", `[${x}, ${y}] is outside the window, which is ${width}x${height}.`);
  const movement = { movementX: x - pointer.x, movementY: y - pointer.y };
  const left = pointer.over;
  Object.assign(pointer, { x, y });
  const target = (pointer.over = underPointer());
  if (target !== left) {
    if (left) sendBoth(left, "out");
    if (left && !left.contains(target)) sendBoth(left, "leave", { bubbles: false });
    sendBoth(target, "over");
    if (!target.contains(left)) sendBoth(target, "enter", { bubbles: false });
  }
  sendBoth(target, "move", movement);
}

export function sendButton(name, isDown) {
  const [button, bit] = BUTTONS[name];
  const target = underPointer();
  pointer.buttons = isDown ? pointer.buttons | bit : pointer.buttons & ~bit;
  const allowed = sendBoth(target, isDown ? "down" : "up", { button, detail: 1 });
  if (isDown) {
    pointer.pressed = target;
    const focusable = target.closest("input, textarea, select, button, a[href], [tabindex], [contenteditable]");
    if (allowed && focusable) focusable.focus({ preventScroll: true });
    else if (allowed) document.activeElement?.blur();
    if (name === "right") sendMouse(target, PointerEvent, "contextmenu", { button });
    return;
  }
  let shared = pointer.pressed?.closest(DISABLED_CONTROL) || target.closest(DISABLED_CONTROL) ? null : target;
  while (shared && !shared.contains(pointer.pressed)) shared = shared.parentElement;
  if (shared) sendMouse(shared, PointerEvent, button ? "auxclick" : "click", { button, detail: 1 });
}
