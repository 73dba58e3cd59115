// The mouse and its wheel: their events, and what a browser does about real ones, from focus to pointer lock.
import { dispatch, hands } from "./events.js";
import { windowSize, wrap, wrapGetter } from "./native.js";
import { Problem } from "./problem.js";
import { gameNow } from "./time.js";

export const BUTTONS = { left: [0, 1], middle: [1, 4], right: [2, 2] };
const DISABLED_CONTROL = ":is(button, input, select, textarea):disabled";
const DOUBLE_CLICK_MS = 500;
export const CLICK_DISTANCE = 4;
// A page may lock the pointer for this long after a press.
const GESTURE_MS = 5000;
const NOTCH_PIXELS = 100;

const pointer = { id: 1, x: 0, y: 0, buttons: 0, over: null, pressed: null, captor: null };
export const finger = { id: 2, x: 0, y: 0, buttons: 0, pressed: null, captor: null };
let lastPress = null;
// While the pointer is locked: the element, and where the pointer was.
let lock = null;

function sendMouse(target, Kind, type, fields) {
  const { x, y } = lock ?? pointer;
  const { buttons } = pointer;
  const place = { clientX: x, clientY: y, screenX: x, screenY: y, buttons };
  const device = { pointerId: pointer.id, pointerType: "mouse", isPrimary: true, pressure: buttons ? 0.5 : 0 };
  return dispatch(target, Kind, type, { ...place, ...device, ...fields });
}

function sendBoth(target, type, fields) {
  const allowed = sendMouse(target, PointerEvent, `pointer${type}`, { button: -1, ...fields });
  if ((type === "down" || type === "up") && target.closest(DISABLED_CONTROL)) return false;
  // Cancelling `pointerdown` is how a page asks for no mouse event after it.
  return (allowed || type !== "down") && sendMouse(target, MouseEvent, `mouse${type}`, fields);
}

export function elementAt(x, y) {
  let target = document.elementFromPoint(x, y);
  for (let inner; (inner = target?.shadowRoot?.elementFromPoint(x, y)) && inner !== target; ) target = inner;
  return target ?? document.documentElement;
}

const underPointer = () =>
  document.pointerLockElement ?? (pointer.captor?.isConnected ? pointer.captor : elementAt(pointer.x, pointer.y));

export function demandInWindow(x, y) {
  const [width, height] = windowSize();
  if (!(x >= 0 && x < width && y >= 0 && y < height))
    throw new Problem("bad-step", `[${x}, ${y}] is outside the window, which is ${width}x${height}.`);
}

export function movePointer(x, y) {
  // Only a drag, or a locked pointer, goes on beyond the window's edge.
  if (!pointer.buttons && !document.pointerLockElement) demandInWindow(x, y);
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

function countPress(button) {
  const { x, y } = pointer;
  const at = (hands.pressedAt = gameNow());
  const isSoon = !hands.isPlain && lastPress?.button === button && at - lastPress.at <= DOUBLE_CLICK_MS;
  const follows = isSoon && Math.max(Math.abs(x - lastPress.x), Math.abs(y - lastPress.y)) <= CLICK_DISTANCE;
  lastPress = { button, x, y, at, count: follows ? lastPress.count + 1 : 1 };
}

export function focusByPress(target) {
  const focusable = target.closest("input, textarea, select, button, a[href], [tabindex], [contenteditable]");
  if (focusable) focusable.focus({ preventScroll: true });
  else document.activeElement?.blur();
}

export const takesClicks = (element) => !element?.closest(DISABLED_CONTROL);

export function sendButton(name, isDown) {
  const [button, bit] = BUTTONS[name];
  const target = underPointer();
  pointer.buttons = isDown ? pointer.buttons | bit : pointer.buttons & ~bit;
  if (isDown) countPress(button);
  const fields = { button, detail: lastPress.count };
  const allowed = sendBoth(target, isDown ? "down" : "up", fields);
  if (isDown) {
    pointer.pressed = target;
    if (allowed) focusByPress(target);
    if (name === "right") sendMouse(target, PointerEvent, "contextmenu", { button });
    return;
  }
  const { captor } = pointer;
  if (!pointer.buttons) pointer.captor = null;
  if (captor && !pointer.buttons) sendMouse(captor, PointerEvent, "lostpointercapture");
  let shared = takesClicks(pointer.pressed) && takesClicks(target) ? target : null;
  while (shared && !shared.contains(pointer.pressed)) shared = shared.parentElement;
  if (shared) sendMouse(shared, PointerEvent, button ? "auxclick" : "click", fields);
  if (shared && !button && fields.detail === 2) sendMouse(shared, MouseEvent, "dblclick", fields);
}

export function turnWheel(notches) {
  const target = underPointer();
  const deltaY = -notches * NOTCH_PIXELS;
  if (!sendMouse(target, WheelEvent, "wheel", { deltaY, wheelDeltaY: notches * 120 }) || lock) return;
  for (let box = target; box; box = box.parentElement) {
    const scrolls = box === document.scrollingElement ? /auto|scroll|visible/ : /auto|scroll/;
    const before = box.scrollTop;
    if (scrolls.test(getComputedStyle(box).overflowY)) box.scrollBy({ top: deltaY, behavior: "instant" });
    if (box.scrollTop !== before) return;
  }
}

function setLock(element) {
  lock = element && { element, x: pointer.x, y: pointer.y };
  return Promise.resolve().then(() => void document.dispatchEvent(new Event("pointerlockchange", { bubbles: true })));
}

/** Whether there was a lock of ours to end. */
export function endLock() {
  return Boolean(lock && setLock(null));
}

/** A browser captures and locks only a real pointer, so this does both for ours. */
export function takeOverPointer() {
  const capturing = {
    setPointerCapture: (device, element) => void (device.captor = element),
    releasePointerCapture: (device, element) => void (device.captor === element && (device.captor = null)),
    hasPointerCapture: (device, element) => device.captor === element,
  };
  for (const [name, act] of Object.entries(capturing)) {
    wrap(Element.prototype, name, (original, element, [id]) => {
      // A finger has captured its element until the handlers of its lifting have run.
      const device = [pointer, finger].find((each) => each.id === id && (each.buttons || each.captor));
      return device ? act(device, element) : original.call(element, id);
    });
  }
  wrap(Element.prototype, "requestPointerLock", (original, element, args) => {
    if (hands.isPlain || gameNow() - hands.pressedAt > GESTURE_MS) return original.apply(element, args);
    return lock?.element === element ? Promise.resolve() : setLock(element);
  });
  wrap(Document.prototype, "exitPointerLock", (original, self) => void (endLock() || original.call(self)));
  wrapGetter(Document.prototype, "pointerLockElement", (original, self) => lock?.element ?? original.call(self));
}
