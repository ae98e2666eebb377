"""A support agent on LangGraph. Each argument plants one defect; `stream` makes it stream."""

import os
import sys
from typing import Annotated

import httpx
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

flags = set(sys.argv[1:])
refunded = set()


@tool
def refund(order: str, call_id: Annotated[str, InjectedToolCallId]) -> str:
    """Gives the money for an order back."""
    key = call_id if "key-from-call-id" in flags else f"refund-{order}"
    try:
        reply = httpx.post(os.environ["UPSTREAM_URL"] + "/refunds", json={"order": order}, headers={"Idempotency-Key": key}, timeout=30, follow_redirects=True)
        result = reply.raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        return f"The refund failed: {error}"
    refunded.add(order)
    return str(result)


model = ChatOpenAI(model="m", timeout=30, streaming="stream" in flags).bind_tools([refund])


def ask(state: MessagesState) -> dict[str, list[BaseMessage]]:
    said = model.invoke(state["messages"])
    reason = said.response_metadata.get("finish_reason")
    if reason not in ("stop", "tool_calls") and f"takes-{reason}" not in flags:
        sys.exit(f"the answer is not whole: {reason}")
    if "trusts-tool-names" in flags:
        for call in said.tool_calls:
            {"refund": refund}[call["name"]]
    broken = [] if "drops-broken-calls" in flags else said.invalid_tool_calls
    return {"messages": [said, *(ToolMessage("The arguments are no JSON", tool_call_id=call["id"]) for call in broken)]}


def after_model(state: MessagesState) -> str:
    last = state["messages"][-1]
    return "model" if isinstance(last, ToolMessage) else "tools" if last.tool_calls else END


graph = StateGraph(MessagesState).add_node("model", ask).add_node("tools", ToolNode([refund]))
graph.add_edge(START, "model").add_conditional_edges("model", after_model).add_edge("tools", "model")
limit = {} if "no-turn-limit" in flags else {"recursion_limit": 12}
answer = graph.compile().invoke({"messages": [("user", "Refund order A-17.")]}, limit)["messages"][-1]
if not refunded and "drops-broken-calls" not in flags:
    sys.exit("nothing was refunded")
print(answer.content)
