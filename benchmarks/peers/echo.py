"""Servers that only send a request back: `python echo.py GRPC_PORT HTTP_PORT REDIS_URL FILE`.

Over HTTP, `/redis` first stores it in Redis, and `/file` first syncs it to a file.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import redis
from aiohttp import web


def main(grpc_port, http_port, redis_url, path):
    server = grpc.server(ThreadPoolExecutor(8))
    handlers = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Bare", handlers)])
    server.add_insecure_port(f"127.0.0.1:{grpc_port}")
    server.start()
    store, file = redis.Redis.from_url(redis_url), os.open(path, os.O_WRONLY | os.O_CREAT | os.O_SYNC)
    keepers = {
        "echo": len,
        "redis": lambda body: store.rpush("bodies", body),
        "file": partial(os.write, file),
    }

    async def echo(request):
        keepers[request.match_info["keeper"]](body := await request.read())
        return web.Response(body=body, content_type="application/json")

    app = web.Application()
    app.add_routes([web.post("/{keeper}", echo)])
    ready = partial(print, "listening", flush=True)
    web.run_app(app, host="127.0.0.1", port=int(http_port), access_log=None, print=ready)


if __name__ == "__main__":
    main(*sys.argv[1:])
