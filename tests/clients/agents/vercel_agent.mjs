// A support agent on Vercel's AI SDK. Each argument plants one defect; `stream` makes it stream, and a provider's name chooses that.
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const flags = new Set(process.argv.slice(2));
const providers = {
  chat: async () => (await import("@ai-sdk/openai")).openai.chat("m"),
  responses: async () => (await import("@ai-sdk/openai")).openai("m"),
  anthropic: async () => (await import("@ai-sdk/anthropic")).anthropic("claude-sonnet-4-5"),
  gemini: async () => (await import("@ai-sdk/google")).createGoogleGenerativeAI({ baseURL: process.env.GOOGLE_GEMINI_BASE_URL + "/v1beta", apiKey: "k" })("m"),
  bedrock: async () => (await import("@ai-sdk/amazon-bedrock")).createAmazonBedrock({ baseURL: process.env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME })("m"),
};
let refunded = false;

const refund = tool({
  description: "Gives the money for an order back",
  inputSchema: z.object({ order: z.string() }),
  async execute({ order }, { toolCallId }) {
    const reply = await fetch(`${process.env.UPSTREAM_URL}/refunds`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": flags.has("key-from-call-id") ? toolCallId : `refund-${order}` },
      body: JSON.stringify({ order }),
      signal: AbortSignal.timeout(30_000),
    });
    if (!reply.ok) throw new Error(`the shop answered ${reply.status}`);
    const result = await reply.json();
    refunded = true;
    return result;
  },
});

const result = await (flags.has("stream") ? streamText : generateText)({
  model: await providers[Object.keys(providers).find((name) => flags.has(name)) ?? "responses"](),
  prompt: "Refund order A-17.",
  tools: { refund },
  stopWhen: flags.has("no-turn-limit") ? () => false : stepCountIs(6),
  timeout: 120_000,
  onError({ error }) {
    console.error(error.message);
    process.exit(1);
  },
  onStepFinish({ toolCalls }) {
    if (flags.has("trusts-tool-names") && toolCalls.some((call) => call.toolName !== "refund")) process.exit(1);
  },
  experimental_repairToolCall: flags.has("guesses-arguments") ? async ({ toolCall }) => ({ ...toolCall, input: '{"order": ""}' }) : undefined,
});
const reason = await result.finishReason;
if (!refunded || (reason !== "stop" && !flags.has(`takes-${reason}`))) {
  console.error(`no refund, or no whole answer: ${reason}`);
  process.exit(1);
}
console.log(await result.text);
