// The engine's 14 queries, and ours for particles.
import { demand, entry, isObject, isText } from "../../clients/js/problem.js";
import { LiveScene, engineExports } from "./engine.js";
import { isPoint, probePhysics, setComponent } from "./physics.js";

const isMessage = (value) => isText(value?.type);
const optional = (check) => (value) => value === undefined || check(value);
const entityId = Number.isSafeInteger;

// The engine checks nothing, and a NaN that reaches its physics breaks that for good.
export const QUERY_FIELDS = {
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

export const emitters = new Map();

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

// The queries that are not passed to the engine as they come.
const OWN_ANSWERS = {
  listEntities: (live) => live.summaries(),
  entityInfo: (live, query) => live.summary(query.entityId),
  setComponent,
  raycast2d: probePhysics,
  overlapCircle2d: probePhysics,
  particleConfig: (live, query) => configureEmitter(query),
};

export function answerEmptySock(query) {
  const fields = entry(QUERY_FIELDS, query.kind);
  demand(fields, `There is no EmptySock query ${JSON.stringify(query.kind)}.`);
  for (const [name, check] of Object.entries(fields))
    demand(check(query[name]), `${query.kind} needs a valid ${name}.`);
  demand(engineExports(), "The page has not handed over its engine. Run `playbridge init`.", "no-live-instance");
  const live = LiveScene.open();
  demand(live, "The game has no scene loaded.", "no-live-instance");
  const own = entry(OWN_ANSWERS, query.kind);
  return own ? own(live, query) : live.ask(query);
}
