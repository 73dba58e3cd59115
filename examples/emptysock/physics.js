// A stand-in for Rapier, which the engine loads with `import()`. Bodies are circles that drift and never collide.

export class World {
  bodies = [];

  createRigidBody({ position, rotation, velocity, radius }) {
    const body = { position, rotation, velocity, radius };
    body.setTranslation = (value) => (body.position = value);
    body.setRotation = (value) => (body.rotation = value);
    body.setLinvel = (value) => (body.velocity = value);
    return this.bodies.push(body) - 1;
  }

  getRigidBody = (handle) => this.bodies[handle];

  step(dt) {
    for (const body of this.bodies) {
      const { position, velocity } = body;
      body.position = { x: position.x + velocity.x * dt, y: position.y + velocity.y * dt };
    }
  }
}
