// A stand-in for @emptysock/engine: the part of its API that playbridge uses, and enough to run a small game.
// Each rule that it copies names its file in packages/engine/src of eleferrets/emptysock-engine.
import { QueryChannel } from "./queries.js";

export { QueryChannel };

const component = (componentName, defaults) => ({ componentName, createDefaults: () => structuredClone(defaults) });

export const Meta = component("Meta", { name: "", tags: [], active: true, persistent: false, solid: false });
export const Transform = component("Transform", { x: 0, y: 0, rotation: 0, scaleX: 1, scaleY: 1 });
export const PhysicsBody = component("PhysicsBody", {
  type: "dynamic",
  radius: 16,
  isSensor: false,
  position: { x: 0, y: 0 },
  rotation: 0,
  velocity: { x: 0, y: 0 },
  bodyHandle: null,
});

export class Scene {
  _liveEntities = new Set();
  entities = new Map();
  definitions = new Map();
  #order = [];
  #lastId = 0;
  #freed = [];

  // Scene.ts: it accepts a name, and drops it.
  spawn() {
    const components = new Map();
    const entity = {
      eid: this.#freed.pop() ?? ++this.#lastId,
      components,
      get: ({ componentName }) => components.get(componentName),
      add: (definition, overrides) => {
        this.definitions.set(definition.componentName, definition);
        components.set(definition.componentName, { ...definition.createDefaults(), ...overrides });
      },
    };
    this._liveEntities.add(entity.eid);
    this.entities.set(entity.eid, entity);
    this.#order.push(entity);
    return entity;
  }

  // Scene.ts turns on bitECS's versioned ids: a signed 32-bit number, whose top byte counts the reuses of its slot.
  destroy({ eid }) {
    this.#freed.push((eid + 2 ** 24) | 0);
    this._liveEntities.delete(eid);
    this.entities.delete(eid);
  }

  // Scene.ts: this is a bitECS query, which first fills the place of each destroyed entity with the last one.
  each(definition, visit) {
    for (const gone of this.#order.filter(({ eid }) => !this.entities.has(eid))) {
      this.#order[this.#order.indexOf(gone)] = this.#order.at(-1);
      this.#order.pop();
    }
    for (const entity of [...this.#order]) if (entity.get(definition)) visit(entity.get(definition), entity);
  }
}

// systems/PhysicsSystem.ts: a body is read once, in its first update, and is written back after every step.
export class PhysicsSystem {
  simulated = new Map();

  async init() {
    const { World } = await import("./physics.js");
    this.world = new World();
  }

  update(scene, dt) {
    const bodies = [];
    scene.each(PhysicsBody, (_, entity) => bodies.push(entity));
    for (const fields of bodies.map((entity) => entity.get(PhysicsBody)))
      fields.bodyHandle ??= this.world.createRigidBody(structuredClone(fields));
    this.world.step(dt);
    for (const entity of bodies) {
      const fields = entity.get(PhysicsBody);
      const { position, rotation, velocity } = this.world.getRigidBody(fields.bodyHandle);
      Object.assign(fields, structuredClone({ position, rotation, velocity }));
      this.simulated.set(entity.eid, structuredClone(fields));
    }
  }
}

export class Actor {
  inbox = [];

  constructor(id) {
    this.id = id;
  }
}

// ActorSystem.ts
class ActorSystem {
  byId = new Map();

  register(actor) {
    this.byId.set(actor.id, actor);
  }

  send(id, message) {
    this.byId.get(id).inbox.push(message);
  }

  update() {
    for (const actor of this.byId.values()) for (const message of actor.inbox.splice(0)) actor.receive(message);
  }
}

// Input.ts: each game has its own key state, frozen once a frame, and a binding's `char` outranks its `code`.
class InputManager {
  // The layout of a French keyboard.
  layout = { codeForChar: (char) => ({ a: "KeyQ", q: "KeyA" })[char] };
  #bindings = {};
  #down = new Set();
  #frozen = new Set();
  #hear = ({ type, code }) => (type === "keydown" ? this.simulateKeyDown(code) : this.simulateKeyUp(code));

  get actions() {
    return Object.keys(this.#bindings);
  }

  setActions = (bindings) => (this.#bindings = bindings);
  getBindings = (action) => this.#bindings[action] ?? [];
  simulateKeyDown = (code) => this.#down.add(code);
  simulateKeyUp = (code) => this.#down.delete(code);
  snapshot = () => (this.#frozen = new Set(this.#down));
  isDown = (action) =>
    this.getBindings(action).some(({ code, char }) => this.#frozen.has(this.layout.codeForChar(char) ?? code));
  attach = () => ["keydown", "keyup"].forEach((type) => addEventListener(type, this.#hear));
  detach = () => ["keydown", "keyup"].forEach((type) => removeEventListener(type, this.#hear));
}

export class ParticleEmitter {
  constructor(options) {
    const velocity = { x: { min: -50, max: 50 }, y: { min: -100, max: -50 } };
    this.options = { emissionRate: 20, lifetime: { min: 0.5, max: 1.5 }, velocity, maxParticles: 500, ...options };
  }
}

// systems/RenderSystem.ts: it makes a canvas of its own, and leaves the preview's unused.
export class RenderPipeline {
  async init({ width, height }) {
    this.canvas = Object.assign(document.createElement("canvas"), { width, height });
  }

  renderFrame(scene) {
    const pen = this.canvas.getContext("2d");
    pen.fillStyle = "#24402c";
    pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    pen.fillStyle = "#f0ead2";
    for (const entity of scene.entities.values()) {
      const place = entity.get(Transform);
      if (place) pen.fillRect(place.x - 8, place.y - 8, 16, 16);
    }
  }
}

export class CameraSystem {
  attach() {}
  update() {}
}

// systems/ViewportSystem.ts: it lays the canvas over the page.
export class ViewportSystem {
  init(config, { renderTarget }) {
    Object.assign(renderTarget.canvas.style, { position: "absolute", left: 0, top: 0 });
  }

  destroy() {}
}

// Game.ts
export class Game {
  static instances = new Set();
  static create = () => new Game();
  input = new InputManager();
  services = new Map([[ViewportSystem, new ViewportSystem()]]);
  lifecycle = null;
  #definition = null;
  _renderer = null;

  constructor() {
    Game.instances.add(this);
  }

  attachRenderer(renderer) {
    this._renderer = renderer;
  }

  async loadScene(definition) {
    // There is no scene while its physics starts.
    this.lifecycle = null;
    const physics = new PhysicsSystem();
    await physics.init();
    const scene = new Scene();
    this.lifecycle = { scene, physics, actors: new ActorSystem(), input: this.input };
    this.#definition = definition;
    await definition.onLoad?.(scene, this.lifecycle);
  }

  update(dt) {
    this.input.snapshot();
    const { scene, actors, physics } = this.lifecycle ?? {};
    if (!scene) return;
    actors.update();
    physics.update(scene, dt);
    this.#definition.onUpdate?.(dt);
    this._renderer?.renderFrame(scene, []);
  }
}

// The IDE puts the engine here.
window.EmptySockEngine = {
  ...{ Actor, CameraSystem, Game, Meta, ParticleEmitter, PhysicsBody, PhysicsSystem },
  ...{ QueryChannel, RenderPipeline, Scene, Transform, ViewportSystem },
};
