// Key events, with old fields beside new, and the default actions that a browser keeps for real ones.
import { gameNow } from "./time.js";

const TEXT_FIELDS = ":read-write";
const SPACE_CLICKS = "button, [type=button], [type=submit], [type=checkbox], [type=radio]";

const modifiers = { shiftKey: false, ctrlKey: false, altKey: false, metaKey: false };
const MODIFIER_FIELDS = { Shift: "shiftKey", Control: "ctrlKey", Alt: "altKey", Meta: "metaKey" };
// Space clicks a button as it comes up, but not one that got the focus while it was down.
let spacedOn = null;

/** `isPlain` rules out key repeats, double clicks and pointer lock. `pressedAt` is the game time of the last press. */
export const hands = { isPlain: false, pressedAt: -Infinity };

/** Whether the page let the event's default action stand. */
export function dispatch(target, Kind, type, fields) {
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

export function sendKey({ code, keyCode, key: plain, shifted, location, shiftKey: withShift }, isDown, repeat = false) {
  if (plain in MODIFIER_FIELDS) modifiers[MODIFIER_FIELDS[plain]] = isDown;
  const shiftKey = withShift || modifiers.shiftKey;
  const key = shiftKey ? shifted : plain;
  const target = keyTarget();
  const send = (type, fields) =>
    dispatch(target, KeyboardEvent, type, { key, code, location, shiftKey, repeat, ...fields });
  if (isDown) hands.pressedAt = gameNow();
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
