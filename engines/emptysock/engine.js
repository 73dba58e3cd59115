// The engine inside the page: its exports, the game that is running, and a channel on that game's scene.
import { track } from "../../clients/js/loading.js";
import { wrap } from "../../clients/js/native.js";
import { Problem, demand } from "../../clients/js/problem.js";

export const handedOver = { engine: null, navmesh: undefined };

// For each scene, the names that were given to `spawn`, which the engine drops.
const spawnNames = new WeakMap();
let watchedGameClass;
let startedGame;

function watchEngine({ Scene, PhysicsSystem, RenderPipeline }) {
  wrap(Scene?.prototype, "spawn", (original, scene, args) => {
    const entity = original.apply(scene, args);
    if (!spawnNames.has(scene)) spawnNames.set(scene, new Map());
    spawnNames.get(scene)[typeof args[0] === "string" ? "set" : "delete"](entity.eid, args[0]);
    return entity;
  });
  // Both load code with `import()`, and a paused game must not take frames meanwhile.
  for (const System of [PhysicsSystem, RenderPipeline]) {
    wrap(System?.prototype, "init", (original, system, args) => {
      const started = Promise.resolve(original.apply(system, args));
      track(started);
      return started.then();
    });
  }
}

export function engineExports() {
  const exports = handedOver.engine ?? globalThis.EmptySockEngine;
  if (globalThis.playbridge.active && exports?.Game && exports.Game !== watchedGameClass) {
    watchedGameClass = exports.Game;
    watchEngine(exports);
  }
  return exports;
}

/** The engine never forgets a game, and each hot reload adds one. That takes over once it has loaded a scene. */
export function runningGame() {
  const newest = [...(engineExports()?.Game?.instances ?? [])].at(-1);
  if (newest?.lifecycle) startedGame = newest;
  return startedGame ?? newest;
}

/** The engine prefers WebGPU, whose canvas can be read only in the task that drew on it. */
export function redraw() {
  const { _renderer: renderer, lifecycle, overlays = [] } = runningGame() ?? {};
  const overlayScenes = overlays.map(({ scene }) => scene);
  if (lifecycle) renderer?.renderFrame(lifecycle.scene, overlayScenes);
}

/** The present scene. No event tells of a new one, so none is kept. */
export class LiveScene {
  #channel;

  static open() {
    const lifecycle = runningGame()?.lifecycle;
    return lifecycle ? new LiveScene(lifecycle) : null;
  }

  constructor({ scene, physics, actors }) {
    const { QueryChannel, Meta, Transform } = engineExports();
    Object.assign(this, { scene, physics });
    this.#channel = new QueryChannel();
    this.#channel.registerComponents(...[Meta, Transform].filter(Boolean));
    this.#channel.attach(scene, physics, { actors, navmesh: handedOver.navmesh });
  }

  ask(query) {
    const result = this.#channel.handle(query);
    demand(result, `This version of the engine does not answer ${query.kind}.`, "unsupported");
    if (!result.ok) throw new Problem(result.error.code, result.error.message);
    return result.data;
  }

  component(entityId, component) {
    return this.ask({ kind: "getComponent", entityId, component });
  }

  summary(entityId) {
    return this.#named(this.ask({ kind: "entityInfo", entityId }));
  }

  #named(summary) {
    const name = summary.name || spawnNames.get(this.scene)?.get(summary.entityId);
    return name ? { ...summary, name } : summary;
  }

  summaries() {
    // The engine's own listing runs ECS queries, which changes the order in which the game then meets its entities.
    const ids = this.scene._liveEntities ?? this.ask({ kind: "listEntities" }).map(({ entityId }) => entityId);
    // bitECS 0.4 can lose an entity whose id was used before. The game can no more read that one than we can.
    const found = [...ids].map((entityId) => this.#channel.handle({ kind: "entityInfo", entityId }).data);
    return found.filter((summary) => summary?.components.length).map((summary) => this.#named(summary));
  }
}
