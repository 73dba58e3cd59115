// One gamepad of the standard layout. Like a real one, it shows to a page at its first use.
import { wrap } from "./native.js";
import { gameNow } from "./time.js";

const PAD_BUTTONS = `a b x y leftshoulder rightshoulder triggerleft triggerright back start leftstick rightstick
  dpup dpdown dpleft dpright guide`.split(/\s+/);
const STICKS = ["leftx", "lefty", "rightx", "righty"];
const TRIGGER_POINT = 30 / 255;

// By name, each button and axis that has been used.
const padValues = new Map();
let padChangedAt = 0;

function padNow() {
  const valueOf = (name) => padValues.get(name) ?? 0;
  return {
    id: "Gamepad (STANDARD GAMEPAD)",
    index: 0,
    connected: true,
    mapping: "standard",
    timestamp: padChangedAt,
    vibrationActuator: null,
    axes: STICKS.map(valueOf),
    buttons: PAD_BUTTONS.map(valueOf).map((value) => ({ value, pressed: value > TRIGGER_POINT, touched: value > 0 })),
  };
}

/** `name` is an axis, or a button without its `pad.`. */
export function setPad(name, value) {
  if ((padValues.get(name) ?? 0) === value) return;
  const isNew = !padValues.size;
  padValues.set(name, value);
  padChangedAt = gameNow();
  if (isNew) dispatchEvent(Object.assign(new Event("gamepadconnected"), { gamepad: padNow() }));
}

export function restPad() {
  for (const name of padValues.keys()) setPad(name, 0);
}

/** Real gamepads would make launched runs differ. */
export function takeOverGamepads(hidesReal) {
  wrap(Navigator.prototype, "getGamepads", (original, self) => {
    const pads = hidesReal ? [null, null, null, null] : [...original.call(self)];
    if (padValues.size) pads[0] = padNow();
    return pads;
  });
}
