// Where the engine's physics would make an answer untrue. It reads a `PhysicsBody` once, in the body's first frame,
// and from then on only writes to it.
import { demand } from "../../clients/js/problem.js";

export const BODY = "PhysicsBody";
export const isPoint = (value) => Number.isFinite(value?.x) && Number.isFinite(value?.y);

// For each field that a simulated body can take: its check, and the method of Rapier's that sets it.
const BODY_SETTERS = {
  position: [isPoint, "setTranslation"],
  velocity: [isPoint, "setLinvel"],
  rotation: [Number.isFinite, "setRotation"],
};

const isSimulated = ({ bodyHandle }) => typeof bodyHandle === "number";

/** Writes fields of a component, and of the simulated body that would otherwise overwrite them. */
export function setComponent(live, { entityId, component, patch }) {
  const write = () => live.ask({ kind: "setComponent", entityId, component, patch });
  if (component !== BODY) return write();
  const fields = live.component(entityId, BODY);
  const changes = Object.entries(patch).filter(([name, value]) => value !== fields[name]);
  for (const [name, value] of changes) {
    if (Object.hasOwn(BODY_SETTERS, name)) demand(BODY_SETTERS[name][0](value), `A body needs a valid ${name}.`);
    else demand(!isSimulated(fields), `The engine reads a body's ${name} only in its first frame, which has passed.`);
  }
  if (isSimulated(fields)) {
    const body = live.physics.world.getRigidBody(fields.bodyHandle);
    for (const [name, value] of changes) body[BODY_SETTERS[name][1]](value, true);
  }
  return write();
}

/** A ray or an overlap. Before a scene's first frame the engine would call every path clear. */
export function probePhysics(live, query) {
  const found = live.ask(query);
  if (found === null || found.length === 0) {
    const bodies = live.summaries().filter(({ components }) => components.includes(BODY));
    const isReady = !bodies.length || bodies.some(({ entityId }) => isSimulated(live.component(entityId, BODY)));
    demand(isReady, "Physics has not met this scene's bodies yet. Run one frame first.", "no-physics-world");
  }
  return found;
}
