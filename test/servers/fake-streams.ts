export function eventStream(events) {
  const text = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
  return new Response(text, { headers: { 'content-type': 'text/event-stream' } });
}

/** Anthropic's streamed message, of one block or several. Claude Code takes its answer as a call to a tool; a string is plain text. */
export function anthropicStream(
  answer: object | string,
  { cutOff = false, tool = 'StructuredOutput', stopReason = '' } = {},
) {
  const answers = [answer].flat();
  const blocks = answers.flatMap((each, index) => {
    const [block, delta] =
      typeof each === 'string'
        ? [
            { type: 'text', text: '' },
            { type: 'text_delta', text: each },
          ]
        : [
            { type: 'tool_use', id: `toolu_${Date.now()}_${index}`, name: tool, input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(each) },
          ];
    return [
      { type: 'content_block_start', index, content_block: block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ];
  });
  const usualReason = answers.every((each) => typeof each === 'string') ? 'end_turn' : 'tool_use';
  const reason = stopReason || (cutOff ? 'max_tokens' : usualReason);
  const usage = { input_tokens: 400, cache_read_input_tokens: 600, cache_creation_input_tokens: 0, output_tokens: 1 };
  return eventStream([
    {
      type: 'message_start',
      message: {
        id: `msg_${Date.now()}`,
        type: 'message',
        role: 'assistant',
        model: 'claude-sonnet-5-5',
        content: [],
        usage,
      },
    },
    ...blocks,
    { type: 'message_delta', delta: { stop_reason: reason }, usage: { output_tokens: 100 } },
    { type: 'message_stop' },
  ]);
}

/** OpenAI's streamed response, of one message or several. */
export function openAiStream(answer: object | string, { cutOff = false, stopReason = '' } = {}) {
  const texts = [answer].flat().map((each) => (typeof each === 'string' ? each : JSON.stringify(each)));
  const reason = stopReason || (cutOff && 'max_output_tokens');
  const usage = {
    input_tokens: 1000,
    input_tokens_details: { cached_tokens: 600 },
    output_tokens: 100,
    total_tokens: 1100,
  };
  return eventStream([
    { type: 'response.created', response: { id: 'resp_1' } },
    ...texts.map((text, index) => ({
      type: 'response.output_item.done',
      item: { type: 'message', role: 'assistant', id: `msg_${index}`, content: [{ type: 'output_text', text }] },
    })),
    reason
      ? { type: 'response.incomplete', response: { id: 'resp_1', incomplete_details: { reason } } }
      : { type: 'response.completed', response: { id: 'resp_1', usage } },
  ]);
}
