"""Starts a kernelspec with jupyter_client, and passes messages to and from it as lines of JSON."""

import asyncio
import base64
import json
import sys

from jupyter_client.manager import start_new_async_kernel


def tell(message):
    print(json.dumps(message, default=str), flush=True)


async def relay(channel):
    while True:
        message = await channel.get_msg()
        tell(
            {
                "type": message["msg_type"],
                "id": message["msg_id"],
                "parent": message["parent_header"].get("msg_id"),
                "content": message["content"],
                "buffers": [base64.b64encode(each).decode() for each in message["buffers"]],
            }
        )


async def main():
    manager, client = await start_new_async_kernel(kernel_name=sys.argv[1])
    channels = {name: getattr(client, f"{name}_channel") for name in ("shell", "iopub", "stdin")}
    relays = [asyncio.create_task(relay(channel)) for channel in channels.values()]
    tell({"type": "done", "parent": "start", "content": {"file": manager.connection_file}})
    while line := await asyncio.to_thread(sys.stdin.readline):
        given = json.loads(line)
        if given["type"] in ("interrupt_kernel", "restart_kernel"):
            await getattr(manager, given["type"])()
            tell({"type": "done", "parent": given["id"]})
            continue
        message = client.session.msg(given["type"], given["content"])
        message["header"]["msg_id"] = given["id"]
        socket = channels["stdin" if given["type"] == "input_reply" else "shell"].socket
        client.session.send(socket, message, buffers=list(map(base64.b64decode, given["buffers"])))
    for each in relays:
        each.cancel()
    await manager.shutdown_kernel()


asyncio.run(main())
