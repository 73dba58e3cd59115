// Stands in for a page with the browser client: runs what `html5.run` sends, and plays the guest through its hooks.
// The engine is on its standard streams. It ends by printing what it saw to the third.
import { Buffer } from "node:buffer";
import { readSync, writeSync } from "node:fs";
import { runInThisContext } from "node:vm";

const seen = { errors: [] };
let guest;

function readLine() {
  const [bytes, byte] = [[], Buffer.alloc(1)];
  while (readSync(0, byte) && byte[0] !== 10) bytes.push(byte[0]);
  return Buffer.from(bytes).toString();
}

/** Runs the engine's JavaScript until it says this. */
function serveUntil(end) {
  for (let line; (line = readLine()) !== end; ) writeSync(1, `${runInThisContext(decodeURIComponent(line))}\n`);
}

function frames(count) {
  while (count--) {
    writeSync(1, "!frame\n");
    serveUntil("!idle");
  }
}

globalThis.Module = {
  canvas: { getBoundingClientRect: () => ({ left: 10, top: 20, width: 100, height: 50 }) },
  // As in the engine's script_html5_js.cpp, this runs Lua before it returns.
  __defold_interaction_listener() {
    writeSync(1, "!interaction\n");
    serveUntil("!done");
  },
};
globalThis.reportError = (error) => seen.errors.push(error.message);
globalThis.playbridge = { active: true, guest: (hooks) => (guest = hooks) };

serveUntil("!idle");
frames(1);
Object.assign(seen, { inputs: guest.inputs(), commands: guest.commands(), screen: guest.screen() });
seen.echo = guest.call("echo", { text: 'é "\\\n' });
try {
  guest.call("fail", {});
} catch (error) {
  seen.failure = error.message;
}
guest.set(["contract", "stored"], false);
guest.text("é 🙂");
globalThis.Module.__defold_interaction_listener(); // a click
const { stored, text, updates } = guest.state().contract;
Object.assign(seen, { stored, text, updates, clicks: guest.state().clicks });
guest.input("left", true);
frames(3);
guest.input("left", false);
guest.call("arm", {});
frames(2);
const { keys, odd } = guest.state().contract;
writeSync(2, JSON.stringify({ ...seen, left: keys.left, isLoop: odd.loop === odd }));
