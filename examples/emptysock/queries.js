// A stand-in for the engine's bridge/QueryChannel.ts, which checks nothing, and gives nothing for an unknown kind.

class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

function present(value, code, message) {
  if (value === undefined) throw new Refusal(code, message);
  return value;
}

function summary({ eid, components }) {
  const { name, tags, active } = components.get("Meta") ?? {};
  const { x, y, rotation } = components.get("Transform") ?? {};
  return { entityId: eid, components: [...components.keys()], name, tags, active, x, y, rotation };
}

/** Where a ray enters a circle, if it does. */
function rayHit(origin, direction, [entityId, { position, radius }]) {
  const [x, y] = [origin.x - position.x, origin.y - position.y];
  const [a, b, c] = [
    direction.x ** 2 + direction.y ** 2,
    x * direction.x + y * direction.y,
    x * x + y * y - radius ** 2,
  ];
  if (c <= 0) return { entityId, point: origin, normal: { x: 0, y: 0 }, toi: 0 };
  const toi = (-b - Math.sqrt(b * b - a * c)) / a;
  const point = { x: origin.x + direction.x * toi, y: origin.y + direction.y * toi };
  return { entityId, point, normal: { x: (point.x - position.x) / radius, y: (point.y - position.y) / radius }, toi };
}

export class QueryChannel {
  #live = null;
  #registered = new Map();

  registerComponents(...definitions) {
    for (const definition of definitions) this.#registered.set(definition.componentName, definition);
  }

  attach(scene, physics, { actors, navmesh } = {}) {
    this.#live = { scene, physics, actors, navmesh };
  }

  handle(query) {
    try {
      const answer = this.#answers[query.kind];
      return answer && { ok: true, data: answer(query) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { ok: false, error: { code: error.code, message: error.message } };
    }
  }

  #definition = (name) => this.#registered.get(name) ?? this.#live.scene.definitions.get(name);
  #entity = (id) => present(this.#live.scene.entities.get(id), "not-found", `There is no entity ${id}.`);
  #bodies = () => present(this.#live.physics, "no-physics-world", "There is no physics world.").simulated;
  #actors = () => present(this.#live.actors, "no-actor-system", "There is no actor system.").byId;
  #inbox = (id) => present(this.#actors().get(id), "not-found", `There is no actor ${id}.`).inbox;
  #navmesh = () => present(this.#live.navmesh, "no-navmesh", "There is no navmesh.");

  #fields({ entityId, component }) {
    const definition = present(this.#definition(component), "unknown-component", `${component} is not registered.`);
    return present(this.#entity(entityId).get(definition), "not-found", `Entity ${entityId} has no ${component}.`);
  }

  #answers = {
    listEntities: () => {
      const found = new Set();
      for (const definition of this.#live.scene.definitions.values())
        this.#live.scene.each(definition, (_, entity) => found.add(entity));
      return [...found].map(summary);
    },
    entityInfo: ({ entityId }) => summary(this.#entity(entityId)),
    getComponent: (query) => ({ ...this.#fields(query) }),
    setComponent: (query) => ({ ...Object.assign(this.#fields(query), query.patch) }),
    createEntity: ({ tag, components = [] }) => {
      const entity = this.#live.scene.spawn();
      const known = components.filter(this.#definition);
      known.forEach((name) => entity.add(this.#definition(name)));
      if (tag) entity.add(this.#definition("Meta"), { name: tag, tags: [tag] });
      return {
        entityId: entity.eid,
        tag,
        components: known,
        skipped: components.filter((name) => !known.includes(name)),
      };
    },
    raycast2d: ({ origin, direction, maxToi = 1000 }) => {
      const hits = [...this.#bodies()].map((body) => rayHit(origin, direction, body));
      return hits.filter(({ toi }) => toi >= 0 && toi <= maxToi).sort((a, b) => a.toi - b.toi)[0] ?? null;
    },
    overlapCircle2d: ({ center, radius }) => {
      const gap = ({ position, radius: own }) => Math.hypot(position.x - center.x, position.y - center.y) - own;
      return [...this.#bodies()].filter(([, body]) => gap(body) <= radius).map(([entityId]) => entityId);
    },
    bodyState2d: ({ entityId }) => {
      const body = present(this.#bodies().get(entityId), "not-found", `Entity ${entityId} has no body.`);
      const { position, rotation, velocity, type, isSensor } = body;
      return { position, rotation, velocity, type, isSensor };
    },
    actorSendMessage: ({ actorId, message }) => ({ actorId, queued: this.#inbox(actorId).push(message) > 0 }),
    actorBroadcast: ({ message }) => {
      for (const { inbox } of this.#actors().values()) inbox.push(message);
      return { delivered: this.#actors().size };
    },
    actorInboxSize: ({ actorId }) => this.#inbox(actorId).length,
    actorList: () => [...this.#actors().keys()],
    navmeshFindPath: ({ from, to }) => this.#navmesh().findPath(from, to),
    navmeshNearestNode: ({ point }) => this.#navmesh().nearestNode(point),
  };
}
