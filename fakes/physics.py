"""Circles and boxes in the plane. A point is a complex number, so that turning one is a multiplication."""

import cmath
import math
from dataclasses import dataclass


@dataclass
class Body:
    type: str
    position: complex
    velocity: complex
    rotation: float
    sensor: bool
    restitution: float
    # A circle has a radius, and a box has half its width and height.
    radius: float = 0
    half: complex = 0

    def gap(self, point: complex) -> float:
        """How far a point is from the shape; 0 or less inside it."""
        local = (point - self.position) * cmath.rect(1, -self.rotation)
        outside = complex(max(abs(local.real) - self.half.real, 0), max(abs(local.imag) - self.half.imag, 0))
        return abs(outside) - self.radius

    def cast(self, origin: complex, direction: complex, solid: bool) -> tuple[float, complex] | None:
        """When `origin + direction * time` first meets the shape, and the normal there."""
        if solid and self.gap(origin) <= 0:
            return 0, 0
        turn = cmath.rect(1, self.rotation)
        cross = self._cross_circle if self.radius else self._cross_box
        crossings = cross((origin - self.position) / turn, direction / turn) if direction else []
        return next(((time, normal * turn) for time, normal in crossings if time >= 0), None)

    def _cross_circle(self, origin: complex, direction: complex) -> list[tuple[float, complex]]:
        # Dividing by the direction lays the ray along the real axis, at one unit per unit of time.
        centre, radius = -origin / direction, self.radius / abs(direction)
        if abs(centre.imag) > radius:
            return []
        half_chord = math.sqrt((radius - centre.imag) * (radius + centre.imag))
        times = ((centre.real - half_chord, 1), (centre.real + half_chord, -1))
        return [(time, side * (origin + direction * time) / self.radius) for time, side in times]

    def _cross_box(self, origin: complex, direction: complex) -> list[tuple[float, complex]]:
        entries: list[tuple[float, complex]] = []
        exits: list[tuple[float, complex]] = []
        for axis in (1, 1j):
            start, speed, half = ((value / axis).real for value in (origin, direction, self.half))
            if speed:
                sign = math.copysign(1, speed)
                entries.append(((-sign * half - start) / speed, -sign * axis))
                exits.append(((sign * half - start) / speed, -sign * axis))
            elif abs(start) > half:
                return []
        first, last = max(entries, key=lambda hit: hit[0]), min(exits, key=lambda hit: hit[0])
        return [first, last] if first[0] <= last[0] else []

    def fall(self, gravity: complex, dt: float, obstacles: list[Body]) -> None:
        """Move for one step, and bounce back from a place that an obstacle holds."""
        self.velocity += gravity * dt
        place = self.position + self.velocity * dt
        if self.fits(place, obstacles):
            self.position = place
        else:
            self.velocity *= -self.restitution

    def fits(self, place: complex, obstacles: list[Body]) -> bool:
        return all(other.gap(place) >= (self.radius or self.half.imag) for other in obstacles)
