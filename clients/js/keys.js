// The standard key names, as the fields of a DOM event on a US keyboard.

export const KEYS = new Map();

function defineKey(name, code, keyCode, key = code, shifted = key, location = 0) {
  KEYS.set(name, { code, keyCode, key, shifted, location });
}

for (const letter of "abcdefghijklmnopqrstuvwxyz") {
  const capital = letter.toUpperCase();
  defineKey(letter, `Key${capital}`, capital.charCodeAt(0), letter, capital);
}
[...")!@#$%^&*("].forEach((shifted, digit) => {
  defineKey(`${digit}`, `Digit${digit}`, 48 + digit, `${digit}`, shifted);
  defineKey(`kp${digit}`, `Numpad${digit}`, 96 + digit, `${digit}`, `${digit}`, 3);
});
for (let number = 1; number <= 12; number++) defineKey(`f${number}`, `F${number}`, 111 + number);

const NAMED_KEYS = {
  Backspace: 8,
  Tab: 9,
  CapsLock: 20,
  Escape: 27,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Insert: 45,
  Delete: 46,
};
for (const [code, keyCode] of Object.entries(NAMED_KEYS))
  defineKey(code.replace("Arrow", "").toLowerCase(), code, keyCode);

const PUNCTUATION = {
  Semicolon: [186, ";:"],
  Equal: [187, "=+"],
  Comma: [188, ",<"],
  Minus: [189, "-_"],
  Period: [190, ".>"],
  Slash: [191, "/?"],
  Backquote: [192, "`~"],
  BracketLeft: [219, "[{"],
  Backslash: [220, "\\|"],
  BracketRight: [221, "]}"],
  Quote: [222, "'\""],
};
for (const [code, [keyCode, [plain, shifted]]] of Object.entries(PUNCTUATION))
  defineKey(plain, code, keyCode, plain, shifted);

const MODIFIERS = { shift: ["Shift", 16], ctrl: ["Control", 17], alt: ["Alt", 18], gui: ["Meta", 91] };
for (const [name, [key, keyCode]] of Object.entries(MODIFIERS)) {
  defineKey(`l${name}`, `${key}Left`, keyCode, key, key, 1);
  defineKey(`r${name}`, `${key}Right`, name === "gui" ? 92 : keyCode, key, key, 2);
}

defineKey("space", "Space", 32, " ");
defineKey("return", "Enter", 13);
defineKey("kpenter", "NumpadEnter", 13, "Enter", "Enter", 3);

export const keyWithCode = (code) =>
  [...KEYS.values()].find((key) => key.code === code) ?? { code, key: code, shifted: code };

/** The key that types a character, and whether it takes Shift. One that the keyboard lacks has no code. */
export function keyTyping(character) {
  const wanted = { "\n": "Enter", "\t": "Tab" }[character] ?? character;
  const found = [...KEYS.values()].find((key) => !key.location && [key.key, key.shifted].includes(wanted));
  return found ? { ...found, shiftKey: found.key !== wanted } : { code: "", keyCode: 0, key: wanted, shifted: wanted };
}
