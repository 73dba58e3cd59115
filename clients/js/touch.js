// One finger on a touch screen: pointer and touch events, and the mouse events that follow a tap.
import { dispatch, hands } from "./events.js";
import { CLICK_DISTANCE, demandInWindow, elementAt, finger, focusByPress, takesClicks } from "./pointer.js";
import { gameNow } from "./time.js";

// While the touch can still become a tap: where it began, and whether the page wants mouse events.
let tap = null;

const fingerPlace = ({ x, y } = finger) => ({ clientX: x, clientY: y, screenX: x, screenY: y });

function sendFingerPointer(target, type, fields) {
  const { id, buttons } = finger;
  const device = { pointerId: id, pointerType: "touch", isPrimary: true, pressure: buttons / 2, buttons };
  return dispatch(target, PointerEvent, type, { ...fingerPlace(), ...device, ...fields });
}

function sendTouch(type) {
  const { x, y, buttons, pressed: target } = finger;
  const page = { pageX: x + window.scrollX, pageY: y + window.scrollY };
  const touch = new Touch({ identifier: 0, target, force: 1, ...fingerPlace(), ...page });
  const touches = buttons ? [touch] : [];
  if (!dispatch(target, TouchEvent, type, { touches, targetTouches: touches, changedTouches: [touch] })) tap = null;
}

const underFinger = () => (finger.captor?.isConnected ? finger.captor : elementAt(finger.x, finger.y));

export function moveFinger(x, y) {
  if (!finger.buttons) demandInWindow(x, y);
  const movement = { movementX: x - finger.x, movementY: y - finger.y };
  Object.assign(finger, { x, y });
  if (!finger.buttons) return;
  if (tap && Math.hypot(x - tap.x, y - tap.y) > CLICK_DISTANCE) tap = null;
  sendFingerPointer(underFinger(), "pointermove", { button: -1, ...movement });
  sendTouch("touchmove");
}

function putFingerDown() {
  const target = elementAt(finger.x, finger.y);
  Object.assign(finger, { buttons: 1, pressed: target, captor: target });
  hands.pressedAt = gameNow();
  sendFingerPointer(target, "pointerover");
  sendFingerPointer(target, "pointerenter", { bubbles: false });
  tap = { x: finger.x, y: finger.y, wantsMouse: sendFingerPointer(target, "pointerdown") };
  sendTouch("touchstart");
}

function liftFinger() {
  const last = underFinger();
  finger.buttons = 0;
  sendFingerPointer(last, "pointerup");
  sendFingerPointer(last, "pointerout");
  sendFingerPointer(last, "pointerleave", { bubbles: false });
  finger.captor = null;
  sendTouch("touchend");
  const target = elementAt(finger.x, finger.y);
  if (!tap || !takesClicks(target)) return;
  if (tap.wantsMouse) {
    dispatch(target, MouseEvent, "mousemove", fingerPlace());
    if (dispatch(target, MouseEvent, "mousedown", { ...fingerPlace(), buttons: 1, detail: 1 })) focusByPress(target);
    dispatch(target, MouseEvent, "mouseup", { ...fingerPlace(), detail: 1 });
  }
  sendFingerPointer(target, "click", { detail: 1 });
}

export const changeFinger = (isDown) => (isDown ? putFingerDown() : liftFinger());
