// The EmptySock adapter: the engine's queries, its entities as state, its input actions, and particles.
import { game, pressKey } from "../../clients/js/game.js";
import { keyWithCode } from "../../clients/js/keys.js";
import { Problem, demand, entry, isObject, isText } from "../../clients/js/problem.js";
import { ABSENT, View, objectView } from "../../clients/js/values.js";

const isPoint = (value) => Number.isFinite(value?.x) && Number.isFinite(value?.y);
const isMessage = (value) => isText(value?.type);
const optional = (check) => (value) => value === undefined || check(value);
const entityId = Number.isSafeInteger;

// The engine checks nothing, and a NaN that reaches its physics breaks that for good.
const QUERY_FIELDS = {
  listEntities: {},
  entityInfo: { entityId },
  getComponent: { entityId, component: isText },
  setComponent: { entityId, component: isText, patch: isObject },
  createEntity: { tag: optional(isText), components: optional((names) => Array.isArray(names) && names.every(isText)) },
  raycast2d: { origin: isPoint, direction: isPoint, maxToi: optional(Number.isFinite) },
  overlapCircle2d: { center: isPoint, radius: Number.isFinite },
  bodyState2d: { entityId },
  actorSendMessage: { actorId: isText, message: isMessage },
  actorBroadcast: { message: isMessage },
  actorInboxSize: { actorId: isText },
  actorList: {},
  navmeshFindPath: { from: isPoint, to: isPoint },
  navmeshNearestNode: { point: isPoint },
  particleConfig: { emitterId: isText, config: optional(isObject) },
};

const emitters = new Map();
const handedOver = { engine: null, navmesh: undefined };

const engineExports = () => handedOver.engine ?? globalThis.EmptySockEngine;
// The engine never forgets a game, and each hot reload adds one.
const newestGame = () => [...(engineExports()?.Game?.instances ?? [])].at(-1);

/** A channel on the present scene, or nothing. No event tells of a new scene, so none is kept. */
function openChannel() {
  const lifecycle = newestGame()?.lifecycle;
  if (!lifecycle) return null;
  const { QueryChannel, Meta, Transform } = engineExports();
  const channel = new QueryChannel();
  channel.registerComponents(...[Meta, Transform].filter(Boolean));
  channel.attach(lifecycle.scene, lifecycle.physics, { actors: lifecycle.actors, navmesh: handedOver.navmesh });
  return channel;
}

function askEngine(channel, query) {
  const result = channel.handle(query);
  demand(result, `This version of the engine does not answer ${query.kind}.`, "unsupported");
  if (!result.ok) throw new Problem(result.error.code, result.error.message);
  return result.data;
}

function configureEmitter({ emitterId, config = {} }) {
  const known = [...emitters.keys()].join(", ") || "none; the game names each with playbridge.emitter(name, emitter)";
  demand(emitters.has(emitterId), `There is no emitter ${emitterId}. Known emitters: ${known}.`, "not-found");
  const { options } = emitters.get(emitterId);
  for (const [name, value] of Object.entries(config)) {
    demand(Object.hasOwn(options, name), `This engine's emitters have no option ${name}.`);
    demand(value !== null && typeof value === typeof options[name], `${name} must be of type ${typeof options[name]}.`);
  }
  demand(!(config.emissionRate < 0), "A negative emissionRate would hang the game.");
  for (const [name, value] of Object.entries(config)) {
    // The engine reads both axes of a nested option, and may share the object between emitters.
    options[name] = isObject(value) ? { ...options[name], ...value } : value;
  }
  return { config: options };
}

function answerEmptySock(query) {
  const fields = entry(QUERY_FIELDS, query.kind);
  demand(fields, `There is no EmptySock query ${JSON.stringify(query.kind)}.`);
  for (const [name, check] of Object.entries(fields))
    demand(check(query[name]), `${query.kind} needs a valid ${name}.`);
  demand(engineExports(), "The page has not handed over its engine. Run `playbridge init`.", "no-live-instance");
  const channel = openChannel();
  demand(channel, "The game has no scene loaded.", "no-live-instance");
  return query.kind === "particleConfig" ? configureEmitter(query) : askEngine(channel, query);
}

function entityView(channel, { entityId, components }) {
  const componentView = (component) =>
    new View({
      ...objectView(askEngine(channel, { kind: "getComponent", entityId, component })),
      put: (field, value) =>
        void askEngine(channel, { kind: "setComponent", entityId, component, patch: { [field]: value } }),
    });
  return new View({
    keys: () => ["entityId", ...components],
    get: (name) => (name === "entityId" ? entityId : components.includes(name) ? componentView(name) : ABSENT),
    put: () => demand(false, "set one field of a component"),
  });
}

function entitiesView() {
  const channel = openChannel();
  const summaries = channel ? askEngine(channel, { kind: "listEntities" }) : [];
  const ids = new Set(summaries.map((summary) => String(summary.entityId)));
  const byName = new Map();
  for (const summary of summaries.sort((a, b) => a.entityId - b.entityId)) {
    const { name } = summary;
    byName.set(name && !byName.has(name) && !ids.has(name) ? name : String(summary.entityId), summary);
  }
  return new View({
    keys: () => [...byName.keys()],
    get: (name) => (byName.has(name) ? entityView(channel, byName.get(name)) : ABSENT),
    put: () => demand(false, "set one field of a component"),
  });
}

const keyBinding = (action) =>
  newestGame()
    .input.getBindings(action)
    ?.find((binding) => binding.kind === "key");

export function startAdapter() {
  Object.assign(globalThis.playbridge, {
    emptysock: (engine) => void (handedOver.engine = engine),
    emitter: (name, emitter) => void (emitter ? emitters.set(name, emitter) : emitters.delete(name)),
    navmesh: (navmesh) => void (handedOver.navmesh = navmesh ?? undefined),
  });
  game.guest = {
    engine: "emptysock",
    capabilities: ["emptysock", "particles"],
    queries: Object.fromEntries(Object.keys(QUERY_FIELDS).map((kind) => [kind, answerEmptySock])),
    // Until the engine is found, the page's own variables are the state.
    get state() {
      return engineExports() && (() => Object.freeze({ entities: entitiesView() }));
    },
    inputs: () => [...(newestGame()?.input.actions ?? [])].filter(keyBinding),
    input: (action, isDown) => pressKey(keyWithCode(keyBinding(action).code), isDown),
    // The engine hears DOM events only if the game has attached its input to the page.
    key: (code, isDown) => newestGame()?.input[isDown ? "simulateKeyDown" : "simulateKeyUp"](code),
    commands: () => ["emptysock"],
    call(name, query) {
      try {
        return answerEmptySock(query);
      } catch (error) {
        throw error instanceof Problem ? new Problem("bad-step", `${error.code}: ${error.message}`) : error;
      }
    },
  };
}
