/** The model of `--model local`: a reasoning model for code that, with its context, fits a laptop with 16 GB. */
export const DEFAULT_LOCAL_MODEL = { name: 'unsloth/Qwen3.5-9B-GGUF:Q4_K_M', approximateBytes: 5.7e9 } as const;

/** The most context that a model on the user's own hardware gets unless asked: memory and time grow with it. */
export const LOCAL_WINDOW = 32_768;
