// The game of test_differential.py, for the JavaScript core.
const world = { updates: 0, events: [], data: 0 };
const note = (event) => world.events.push(`${event}@${world.updates}`);
const isTyped = (key) => /[xé]/.test(key);

addEventListener("keydown", ({ key }) => isTyped(key) || note(`+${key}`));
addEventListener("keyup", ({ key }) => note(isTyped(key) ? key : `-${key}`));
addEventListener("pointerdown", ({ button, x, y }) => note(`+${button ? "right" : "left"} ${x},${y}`));
addEventListener("pointerup", ({ button }) => note(`-${button ? "right" : "left"}`));
requestAnimationFrame(function update() {
  requestAnimationFrame(update);
  world.updates++;
});

playbridge.expose("world", world);
playbridge.command("echo", (args) => args);
playbridge.command("load", ({ data }) => void Object.assign(world, { data, events: ["load"] }));
playbridge.command("fail", () => {
  throw new Error("on purpose");
});
