// The TypeScript SDKs of MCP: argv[2] is "old" or "new", and argv[3] the transport. Prints what becomes of a refund.
const [version, transport] = process.argv.slice(2), old = version === 'old', sdk = '@modelcontextprotocol/';
const { Client } = await import(sdk + (old ? 'sdk/client/index.js' : 'client'));
const { StdioClientTransport } = await import(sdk + (old ? 'sdk/client/stdio.js' : 'client/stdio'));
const { StreamableHTTPClientTransport } = await import(sdk + (old ? 'sdk/client/streamableHttp.js' : 'client'));

const client = new Client({ name: 'test', version: '1' }, old ? {} : { versionNegotiation: { mode: { pin: '2026-07-28' } } });
await client.connect(transport === 'stdio' ? new StdioClientTransport({ command: process.env.SHOP_COMMAND })
                                           : new StreamableHTTPClientTransport(new URL(process.env.SHOP_URL)));
const [tool] = (await client.listTools()).tools;
try {
  const result = await client.callTool({ name: tool.name, arguments: { order: 'A-17' } });
  console.log(result.isError ? 'isError' : result.structuredContent.order);
} catch (error) {
  console.log(error.constructor.name, error.code);
}
await client.close();
