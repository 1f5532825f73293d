"""Cart-pole steps over gRPC: a cohort of 1,024 against dm_env_rpc serving one of Gymnasium's CartPoles.

    pip install dm-env-rpc && python -m benchmarks.cartpole_speed

Each server is a process of its own on loopback. Rates count the CPU time of client and server together.
"""

import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import gymnasium
import numpy as np
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc, tensor_utils

from benchmarks.meters import cpu_seconds, medians, started
from cogserve.transport.cohorts import Environment
from cogserve.transport.connections import Services
from cogserve_specs.tasks.cartpole import CartPoleSpec
from tests.processes import Process, free_port

COHORT, CALLS, ROUNDS = 1024, 3000, 5
ACTION, OBSERVATION, REWARD = 1, 1, 2


class OneCartPole(dm_env_rpc_pb2_grpc.EnvironmentServicer):
    """Only the step, with none of the protocol's checks, which favours it."""

    def Process(self, requests, context):
        cart = gymnasium.make("CartPole-v1").unwrapped
        cart.reset(seed=0)
        for request in requests:
            action = int(tensor_utils.unpack_tensor(request.step.actions[ACTION]))
            observation, reward, fallen, _, _ = cart.step(action)
            if fallen:
                cart.reset()
            seen = {
                OBSERVATION: tensor_utils.pack_tensor(observation),
                REWARD: tensor_utils.pack_tensor(reward),
            }
            state = dm_env_rpc_pb2.TERMINATED if fallen else dm_env_rpc_pb2.RUNNING
            yield dm_env_rpc_pb2.EnvironmentResponse(step={"state": state, "observations": seen})


def serve(address):
    server = grpc.server(ThreadPoolExecutor(1))
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(OneCartPole(), server)
    server.add_insecure_port(address)
    server.start()
    print("listening", flush=True)
    server.wait_for_termination()


def rate(step, steps_per_call, server):
    choices = np.random.default_rng(0).integers(2, size=(CALLS, steps_per_call), dtype=np.int32)
    return choices.size / cpu_seconds(lambda: deque(map(step, choices), maxlen=0), [server])


def ours(server):
    members = np.arange(COHORT)
    service = Services({"environment": server.address})["environment"]
    with Environment(service, CartPoleSpec(angle_limit=12), members.astype(np.uint64)) as carts:
        carts.reset(members, episodes=CALLS + 2)

        def step(choices):
            return carts.act(members, choices)[1].observation

        return rate(step, COHORT, server)


def theirs(server, address):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        cart = connection.Connection(channel)

        def step(choices):
            actions = {ACTION: tensor_utils.pack_tensor(choices[0])}
            reply = cart.send(
                dm_env_rpc_pb2.StepRequest(actions=actions, requested_observations=[OBSERVATION, REWARD])
            )
            return tensor_utils.unpack_tensor(reply.observations[OBSERVATION])

        return rate(step, 1, server)


def main():
    address = f"127.0.0.1:{free_port()}"
    with started("environment") as services, TemporaryDirectory() as folder:
        other_server = Process([sys.executable, "-m", __spec__.name, address], Path(folder))
        try:
            contenders = {
                "ours": lambda: ours(services["environment"]),
                "theirs": lambda: theirs(other_server, address),
            }
            own, other = medians(contenders, ROUNDS).values()
        finally:
            other_server.kill()
    print(f"steps per CPU second: {own:,.0f} against {other:,.0f}, {own / other:.0f}x")


if __name__ == "__main__":
    serve(sys.argv[1]) if sys.argv[1:] else main()
