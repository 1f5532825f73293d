"""A pole hinged on a cart (Barto, Sutton and Anderson 1983), with Gymnasium's constants and Euler steps."""

import math

import numpy as np

from cogserve_api.arrays import TERMINATED, TRUNCATED, Endings, Floats, Ints, Keys
from cogserve_api.options import OptionTable
from cogserve_api.v1.play_pb2 import Feature, TaskInfo
from cogserve_services.interfaces import Outcome, Situation, State, Task
from cogserve_services.numerics.compiled import kernel, lean_kernel
from cogserve_services.streams import open_streams, uniforms
from cogserve_specs.tasks.cartpole import CartPoleSpec

GRAVITY = 9.8
POLE_MASS, TOTAL_MASS = 0.1, 1.1
HALF_LENGTH = 0.5
FORCES = (-10.0, 10.0, 0.0)  # left, right, none
SECONDS = 0.02
START_SPREAD = 0.05


class CartPole(Task[CartPoleSpec]):
    def __init__(self, spec: CartPoleSpec, keys: Keys) -> None:
        self.spec = spec
        self.limits = (spec.platform, math.radians(spec.angle_limit), spec.max_steps)
        reach = {"x": spec.platform, "velocity": 3, "angle": self.limits[1], "angular_velocity": 3.5}
        self.info = TaskInfo(
            observation=[
                Feature(name=name, low=-far, high=far, continuous=True) for name, far in reach.items()
            ],
            actions=["left", "right", "none"] if spec.coast else ["left", "right"],
            measures=["score"],
            max_steps=spec.max_steps,
            sequential=True,
            reward_low=min(spec.step_reward, spec.fall_reward),
            reward_high=max(spec.step_reward, spec.fall_reward),
        )
        self.options = OptionTable(self.info)
        self.options.add(list(self.info.actions))  # the only set, so a row is also an action
        self.streams = open_streams(keys, "start")
        self.carts = np.zeros((len(keys), 4))
        self.steps = np.zeros(len(keys), np.int64)

    def reset(self, members: Ints, cases: Ints | None) -> None:
        self.carts[members] = START_SPREAD * (2 * uniforms(self.streams, members, 4) - 1)
        self.steps[members] = 0

    def observe(self, members: Ints) -> Situation:
        return Situation(self.carts.take(members, axis=0), np.zeros(len(members), np.int64))

    def step(self, members: Ints, option: Ints) -> Outcome:
        ending = _play(self.carts, self.steps, members, option, self.limits)
        return Outcome(np.where(ending == TERMINATED, self.spec.fall_reward, self.spec.step_reward), ending)

    def measure(self, members: Ints) -> Floats:
        return self.steps[members, None] / 1000

    def state(self) -> State:
        return {"streams": self.streams, "carts": self.carts, "steps": self.steps}


@kernel
def _play(
    carts: Floats, steps: Ints, members: Ints, action: Ints, limits: tuple[float, float, int]
) -> Endings:
    edge, angle_limit, max_steps = limits
    ending = np.zeros(len(members), np.uint8)
    for row, member in enumerate(members):
        _push(carts, member, FORCES[action[row]])
        steps[member] += 1
        if abs(carts[member, 0]) > edge or abs(carts[member, 2]) > angle_limit:
            ending[row] = TERMINATED
        elif steps[member] >= max_steps:
            ending[row] = TRUNCATED
    return ending


@lean_kernel
def _push(carts: Floats, member: int, force: float) -> None:
    velocity, angle, angular_velocity = carts[member, 1], carts[member, 2], carts[member, 3]
    sin, cos = math.sin(angle), math.cos(angle)
    thrust = (force + POLE_MASS * HALF_LENGTH * angular_velocity**2 * sin) / TOTAL_MASS
    inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS)
    angular_acceleration = (GRAVITY * sin - cos * thrust) / inertia
    acceleration = thrust - POLE_MASS * HALF_LENGTH * angular_acceleration * cos / TOTAL_MASS
    carts[member, 0] += SECONDS * velocity
    carts[member, 1] += SECONDS * acceleration
    carts[member, 2] += SECONDS * angular_velocity
    carts[member, 3] += SECONDS * angular_acceleration
