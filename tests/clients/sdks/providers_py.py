"""providers_py.py PROVIDER [stream]: one conversation with a tool, in the maker's own SDK. Prints each turn, or the error."""

import json
import os
import sys

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
streams = "stream" in sys.argv


def bedrock():
    import boto3
    from botocore.config import Config

    client = boto3.client("bedrock-runtime", config=Config(retries={"total_max_attempts": 1}))
    asked = {"modelId": "arn:aws:bedrock:us-east-1:1:inference-profile/us.m-v1:0", "messages": [{"role": "user", "content": [{"text": "Hi"}]}],
             "toolConfig": {"tools": [{"toolSpec": {"name": "refund", "inputSchema": {"json": SCHEMA}}}]}}
    while True:
        if streams:
            events = {name: [] for name in ("contentBlockStart", "contentBlockDelta", "messageStop")}
            for event in client.converse_stream(**asked)["stream"]:
                for name, data in event.items():
                    events.setdefault(name, []).append(data)
            text = "".join(one["delta"].get("text") or one["delta"]["toolUse"]["input"] for one in events["contentBlockDelta"])
            calls = [{"toolUse": {**one["start"]["toolUse"], "input": json.loads(text)}} for one in events["contentBlockStart"]]
            block, reason = (calls or [{"text": text}])[0], events["messageStop"][0]["stopReason"]
        else:
            reply = client.converse(**asked)
            block, reason = reply["output"]["message"]["content"][0], reply["stopReason"]
        call = block.get("toolUse")
        yield reason, f"{call['name']} {call['input']}" if call else block["text"]
        if not call:
            return
        asked["messages"] += [{"role": "assistant", "content": [block]},
                              {"role": "user", "content": [{"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": "ok"}]}}]}]


def ollama():
    import ollama

    assert ollama.list().models and ollama.show("m").capabilities and len(ollama.embed("m", ["a", "b"]).embeddings) == 2
    messages = [{"role": "user", "content": "Hi"}]
    while True:
        reply = ollama.chat("m", messages, tools=[{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}], stream=streams)
        lines = list(reply) if streams else [reply]
        call = lines[0].message.tool_calls and lines[0].message.tool_calls[0].function
        yield lines[-1].done_reason, f"{call.name} {call.arguments}" if call else "".join(line.message.content for line in lines)
        if not call:
            return
        messages += [lines[0].message, {"role": "tool", "tool_name": call.name, "content": "ok"}]


def azure():
    import openai

    client = openai.AzureOpenAI(api_version="2024-10-21", max_retries=0, _strict_response_validation=True)
    messages = [{"role": "user", "content": "Hi"}]
    while True:
        choice = client.chat.completions.create(model="d", messages=messages, tools=[{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]).choices[0]
        call = choice.message.tool_calls and choice.message.tool_calls[0]
        yield choice.finish_reason, f"{call.function.name} {json.loads(call.function.arguments)}" if call else choice.message.content
        if not call:
            assert client.responses.create(model="d", input="Hi").output_text and client.embeddings.create(model="d", input="a", encoding_format="float").data
            return
        messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "ok"}]


def realtime():
    import openai

    # The SDK would turn any base URL into wss://.
    with openai.OpenAI(websocket_base_url=os.environ["OPENAI_BASE_URL"].replace("http", "ws")).realtime.connect(model="m") as session:
        session.session.update(session={"type": "realtime", "output_modalities": ["audio" if streams else "text"],
                                        "tools": [{"type": "function", "name": "refund", "parameters": SCHEMA}]})
        item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}
        while True:
            session.conversation.item.create(item=item)
            session.response.create()
            response = next(event.response for event in session if event.type == "response.done")
            if response.status == "failed":
                raise RuntimeError(response.status_details.error.code)
            said = response.output[0]
            is_call = said.type == "function_call"
            yield response.status, f"{said.name} {json.loads(said.arguments)}" if is_call else said.content[0].text or said.content[0].transcript
            if not is_call:
                return
            item = {"type": "function_call_output", "call_id": said.call_id, "output": "ok"}


try:
    for reason, said in globals()[sys.argv[1]]():
        print(f"{reason}: {said}")
except Exception as error:  # noqa: BLE001 (whichever the SDK raises)
    print(type(error).__name__, error, file=sys.stderr)
    print(type(error).__name__)
