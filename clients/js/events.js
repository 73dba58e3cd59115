// Key and pointer events, with old fields beside new, and the default actions that a browser keeps for real ones.
import { gameNow } from "./time.js";

export const BUTTONS = { left: [0, 1], middle: [1, 4], right: [2, 2] };
const TEXT_FIELDS = ":read-write";

const modifiers = { shiftKey: false, ctrlKey: false, altKey: false, metaKey: false };
const MODIFIER_FIELDS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey", Meta: "metaKey" };
const pointer = { x: 0, y: 0, buttons: 0, over: null, pressed: null };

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
  Object.defineProperty(event, "timeStamp", { value: gameNow() });
  return target.dispatchEvent(event);
}

function keyTarget() {
  const focused = document.activeElement ?? document.documentElement;
  // A canvas that takes keys would have been clicked first. Its events still bubble to the document.
  return (focused === document.body && document.querySelector("canvas[tabindex]")) || focused;
}

export function sendKey({ code, keyCode, key: plain, shifted, location, shiftKey: withShift }, isDown) {
  if (plain in MODIFIER_FIELDS) modifiers[MODIFIER_FIELDS[plain]] = isDown;
  const shiftKey = withShift || modifiers.shiftKey;
  const key = shiftKey ? shifted : plain;
  const target = keyTarget();
  const send = (type, fields) => dispatch(target, KeyboardEvent, type, { key, code, location, shiftKey, ...fields });
  if (!send(isDown ? "keydown" : "keyup", { keyCode, which: keyCode })) return;
  if (!isDown) {
    if (key === " " && target.matches("button, [type=button], [type=submit], [type=checkbox], [type=radio]"))
      target.click();
    return;
  }
  if (key === "Backspace" && target.matches(TEXT_FIELDS)) document.execCommand("delete");
  const charCode = key === "Enter" ? 13 : [...key].length === 1 && key.codePointAt(0);
  if (!charCode || modifiers.ctrlKey || modifiers.metaKey) return;
  if (!send("keypress", { charCode, keyCode: charCode, which: charCode })) return;
  if (key === "Enter" && target.matches("button, a[href], [type=button]")) target.click();
  else if (key === "Enter" && target.matches("input")) target.form?.requestSubmit();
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
  let shared = target;
  while (shared && !shared.contains(pointer.pressed)) shared = shared.parentElement;
  if (shared && !shared.closest(":disabled"))
    sendMouse(shared, PointerEvent, button ? "auxclick" : "click", { button, detail: 1 });
}
