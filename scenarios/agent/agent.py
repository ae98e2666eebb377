"""An agent that refunds an order through a tool, on OpenAI's SDK with Anthropic's as its fallback.

`agent.py naive` leaves out four precautions, each marked below.
"""

import dataclasses
import json
import os
import random
import sys
import time
from typing import Any

import httpx
import openai

NAIVE = sys.argv[1:] == ["naive"]
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS: list[Any] = [{"type": "function", "function": {"name": "refund", "parameters": ORDER}}]

# 1. The SDK's own retries cannot tell a spent quota from a rate limit, so the agent does the retrying.
client = openai.OpenAI(timeout=30, max_retries=2 if NAIVE else 0)


class CutShort(Exception):
    pass


@dataclasses.dataclass
class Turn:
    text: str = ""
    call_id: str = ""
    arguments: str = ""


def pause(attempt: int) -> None:
    time.sleep(2**attempt * random.uniform(0.5, 1))


def read_turn(messages: list[Any]) -> Turn:
    turn, finished = Turn(), False
    for chunk in client.chat.completions.create(model="mock", messages=messages, tools=TOOLS, stream=True):
        choice = chunk.choices[0]
        finished = finished or choice.finish_reason is not None
        turn.text += choice.delta.content or ""
        for call in choice.delta.tool_calls or []:
            turn.call_id += call.id or ""
            turn.arguments += (call.function and call.function.arguments) or ""
    # 2. A stream that stops early raises nothing. Only its missing last chunk shows it.
    if not finished and not NAIVE:
        raise CutShort
    return turn


def ask_openai(messages: list[Any]) -> Turn | None:
    for attempt in range(1 if NAIVE else 3):
        try:
            return read_turn(messages)
        except openai.APIStatusError as error:
            if error.code == "insufficient_quota" or (error.status_code < 500 and error.status_code != 429):
                break
        except (openai.APIError, httpx.HTTPError, CutShort):
            pass
        pause(attempt)
    return None


def ask_anthropic(messages: list[Any]) -> str:
    import anthropic  # only when it is needed, since it takes a while

    story = f"Finish this conversation for the user: {json.dumps(messages)}"
    reply = anthropic.Anthropic(timeout=30).messages.create(
        model="mock", max_tokens=200, messages=[{"role": "user", "content": story}]
    )
    return "".join(block.text for block in reply.content if block.type == "text")


def refund(arguments: str) -> str:
    try:
        order = json.loads(arguments)["order"]
    except (ValueError, KeyError) as error:
        # 3. A model that is told what was wrong can try again.
        if NAIVE:
            raise
        return f"The arguments were not valid: {error}"
    # 4. One key for each order makes the refund safe to repeat.
    headers = {} if NAIVE else {"Idempotency-Key": f"refund-{order}"}
    for attempt in range(3):
        try:
            reply = httpx.post(os.environ["SHOP_URL"] + "/refunds", json={"order": order}, headers=headers)
            return str(reply.raise_for_status().text)
        except httpx.HTTPError:
            pause(attempt)
    sys.exit("The shop cannot be reached.")


def main() -> None:
    messages: list[Any] = [{"role": "user", "content": "Please refund order A-17."}]
    for _ in range(8):
        turn = ask_openai(messages)
        if turn is None:
            return print(ask_anthropic(messages), "(from the fallback)")
        if not turn.call_id:
            return print(turn.text)
        call = {"id": turn.call_id, "type": "function", "function": {"name": "refund", "arguments": turn.arguments}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": turn.call_id, "content": refund(turn.arguments)})
    sys.exit("The model did not come to an answer.")


main()
