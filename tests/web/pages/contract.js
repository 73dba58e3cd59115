// The contract game of docs/fakes.md.
const counter = () => ({ frames: 0, presses: 0 });
const odd = { nan: NaN, inf: Infinity, fn() {} };
odd.loop = odd;
const keys = { left: counter(), space: counter(), a: counter() };
const contract = {
  updates: 0,
  dt: 0,
  random: Math.random(),
  keys,
  button: counter(),
  touch: counter(),
  pad: counter(),
  wheel: 0,
  axis: 0,
  x: 0,
  y: 0,
  text: "",
  stored: 0,
  odd,
};
const counters = new Map([
  [37, keys.left],
  [32, keys.space],
  [65, keys.a],
  ["button", contract.button],
  ["touch", contract.touch],
  ["pad", contract.pad],
]);
const down = new Set();
const pointer = { x: 0, y: 0 };
let wasDown = new Set();
let armed = false;
let lastTime = performance.now();

addEventListener("keydown", (event) => down.add(event.keyCode));
addEventListener("keyup", (event) => down.delete(event.keyCode));
addEventListener("keypress", (event) => (contract.text += event.key));
addEventListener("mousemove", (event) => Object.assign(pointer, { x: event.clientX, y: event.clientY }));
addEventListener("pointerdown", (event) => event.button === 0 && down.add("button"));
addEventListener("pointerup", (event) => event.button === 0 && down.delete("button"));
addEventListener("touchstart", () => down.add("touch"));
addEventListener("touchend", () => down.delete("touch"));
addEventListener("wheel", (event) => (contract.wheel -= event.deltaY / 100));

requestAnimationFrame(function update(now) {
  requestAnimationFrame(update);
  if (armed) {
    armed = false;
    throw new Error("contract crash");
  }
  Object.assign(contract, pointer, {
    updates: contract.updates + 1,
    dt: (now - lastTime) / 1000,
    random: Math.random(),
  });
  const [pad] = navigator.getGamepads();
  down[pad?.buttons[0].pressed ? "add" : "delete"]("pad");
  contract.axis = pad?.axes[0] ?? 0;
  for (const [input, count] of counters) {
    count.frames += down.has(input);
    count.presses += down.has(input) && !wasDown.has(input);
  }
  [wasDown, lastTime] = [new Set(down), now];
});
document.querySelector("canvas").getContext("2d").fillText("contract", 10, 10);

playbridge.expose("contract", contract);
playbridge.input("left");
playbridge.input("space");
playbridge.command("echo", (args) => args);
playbridge.command("store", ({ value }) => void (contract.stored = value));
playbridge.command("say", ({ text }) => console.log(text));
playbridge.command("arm", () => void (armed = true));
playbridge.command("fail", () => {
  throw new Error("contract failure");
});
