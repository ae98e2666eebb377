"""OpenAI's and Anthropic's SDKs, checking every reply against their own types, with a model that has no script."""
import sys

import anthropic
import openai
import pydantic

gpt = openai.OpenAI(_strict_response_validation=True, max_retries=0)
claude = anthropic.Anthropic(_strict_response_validation=True, max_retries=0)
hi = [{"role": "user", "content": "hi"}]
if sys.argv[1:]:
    for ask in (lambda: list(gpt.responses.create(model="mock", input="hi", stream=True)),
                lambda: list(claude.messages.create(model="mock", max_tokens=9, messages=hi, stream=True))):
        try:
            ask()
        except (openai.APIError, anthropic.APIError) as error:
            print(type(error).__name__)
    sys.exit()


class Seat(pydantic.BaseModel):
    row: int = pydantic.Field(gt=10, lt=40)
    letter: str = pydantic.Field(pattern="^[A-F]$")


class Booking(pydantic.BaseModel):
    seats: list[Seat] = pydantic.Field(min_length=2)
    share: float = pydantic.Field(gt=0, lt=1)
    next_step: bool
    earlier: "Booking | None"


tools = [{"type": "function", "name": name, "parameters": Booking.model_json_schema(), "strict": False} for name in ("book", "pay")]
previous, names, said = openai.omit, [], "hi"
for _ in range(3):
    response = list(gpt.responses.create(model="mock", input=said, tools=tools, previous_response_id=previous, stream=True))[-1].response
    previous = response.id
    said = [{"type": "function_call_output", "call_id": item.call_id, "output": ""} for item in response.output if item.type == "function_call"]
    names += [item.name for item in response.output if item.type == "function_call" and Booking.model_validate_json(item.arguments)]
assert names == ["book", "pay"] and response.output_text == "Hello world"
kept = gpt.responses.create(model="mock", conversation="c", tools=tools, input="hi").output[0]
assert gpt.responses.create(model="mock", conversation="c", tools=tools, input=[{"type": "function_call_output", "call_id": kept.call_id, "output": ""}]).output[0].name == "pay"
assert gpt.responses.parse(model="mock", input="hi", text_format=Seat).output_parsed.letter == "A"
assert gpt.chat.completions.parse(model="mock", messages=hi, response_format=Booking).choices[0].message.parsed.share == 0.5
chat = gpt.chat.completions.create(model="mock", messages=hi, tools=[openai.pydantic_function_tool(Seat)])
assert chat.choices[0].message.tool_calls[0].function.name == "Seat" and chat._request_id
assert gpt.models.list().data and gpt.responses.input_tokens.count(model="mock", input="hi").input_tokens > 0

ask = dict(model="mock", max_tokens=9, tools=[{"name": "book", "input_schema": Booking.model_json_schema()}])
first = claude.messages.create(**ask, messages=hi)
result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": first.content[0].id, "content": "booked"}]}
assert Booking(**first.content[0].input) and first._request_id
assert claude.messages.create(**ask, messages=[*hi, {"role": "assistant", "content": first.content}, result]).content[0].text == "Hello world"
assert claude.messages.count_tokens(model="mock", messages=hi).input_tokens > 0 and claude.models.list().data
