import { Actor, Game, Meta, ParticleEmitter, PhysicsBody, Transform } from "@emptysock/engine";

// Meadow: walk right to the door, and you are in the cave. Space calls the guard.
const game = new Game();
const sparks = new ParticleEmitter({ emissionRate: 40 });
const pen = document.getElementById("game-canvas").getContext("2d");
let hero;

class Guard extends Actor {
  receive(message) {
    console.log(`The guard hears ${message.type}`);
  }
}

function place(scene, name, x, y) {
  const entity = scene.spawn();
  entity.add(Meta, { name });
  entity.add(Transform, { x, y });
  return entity;
}

function walk(dt) {
  hero.get(Transform).x += (game.input.isDown("right") - game.input.isDown("left")) * 120 * dt;
}

const cave = {
  onLoad(scene) {
    hero = place(scene, "hero", 40, 200);
    place(scene, "bat", 300, 80);
  },
  onUpdate: walk,
};

const meadow = {
  onLoad(scene, { actors }) {
    hero = place(scene, "hero", 100, 200);
    const rock = { type: "static", shape: "circle", radius: 20, position: { x: 300, y: 120 } };
    place(scene, "rock", 300, 120).add(PhysicsBody, rock);
    place(scene, "door", 560, 200);
    actors.register(new Guard("guard"));
  },
  onUpdate(dt) {
    walk(dt);
    if (game.input.isDown("call")) game.lifecycle.actors.send("guard", { type: "HELP" });
    if (hero.get(Transform).x >= 560) game.loadScene(cave);
  },
};

game.input.setActions({
  left: [{ kind: "key", code: "ArrowLeft" }],
  right: [{ kind: "key", code: "ArrowRight" }],
  call: [{ kind: "key", code: "Space" }],
});
game.attachRenderer({
  renderFrame(scene) {
    pen.fillStyle = "#24402c";
    pen.fillRect(0, 0, 640, 360);
    pen.fillStyle = "#f0ead2";
    scene.each(Transform, ({ x, y }, entity) => {
      pen.fillRect(x - 8, y - 8, 16, 16);
      pen.fillText(entity.get(Meta)?.name ?? "", x - 8, y - 14);
    });
  },
});
game.loadScene(meadow);

// The engine keeps no list of emitters or navmeshes, so the game hands them over.
const onField = ({ x, y }) => ({ x: Math.min(640, Math.max(0, x)), y: Math.min(360, Math.max(0, y)) });
globalThis.playbridge?.emitter("sparks", sparks);
globalThis.playbridge?.navmesh({ findPath: (from, to) => [onField(from), onField(to)], nearestNode: onField });

let lastTime = performance.now();
let request = requestAnimationFrame(function frame(now) {
  request = requestAnimationFrame(frame);
  game.update((now - lastTime) / 1000);
  lastTime = now;
});
game.input.attach();
window.__es_before_reload__ = () => cancelAnimationFrame(request);
