// Sends requests to `rimlight web`. A failure throws an Error with the cause, and the HTTP `status` if there
// is one.

export const SIDES = ["raw", "result"];

const TIMEOUT_MS = 8000;

const textOf = (bytes) => new TextDecoder().decode(bytes);

// Returns the answer's `headers` and its `body`. With `waits`, the request has no timeout.
export async function ask(path, query = {}, { waits, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const controller = new AbortController();
  const timer = !waits && setTimeout(() => controller.abort(), TIMEOUT_MS);
  const [response, body] = await fetch(`${path}?${new URLSearchParams(query)}`, { headers, signal: controller.signal, ...options })
    .then(async (answer) => [answer, await answer.arrayBuffer()])
    .catch(() => Promise.reject(new Error("rimlight web does not answer; start it again")))
    .finally(() => clearTimeout(timer));
  if (response.ok) return { headers: response.headers, body };
  throw Object.assign(new Error(textOf(body).trim()), { status: response.status });
}

export const askJson = async (...request) => JSON.parse(textOf((await ask(...request)).body));

const ARRAYS = { uint8: Uint8Array, float32: Float32Array, float64: Float64Array };

// Reads a binary reply, whose arrays become typed arrays. Returns null if there is nothing new.
export async function askArrays(path, query) {
  const buffer = (await ask(path, query)).body;
  if (!buffer.byteLength) return null;
  const end = buffer.byteLength - 4;
  const size = new DataView(buffer).getUint32(end, true);
  const text = textOf(new Uint8Array(buffer, end - size, size));
  return JSON.parse(text, (_, value) => (value?.array ? new ARRAYS[value.array](buffer, value.offset, value.length) : value));
}

// A change may have to compile or to wait for frames, so it has no timeout.
export const change = (path, query, body = "") => askJson(path, query, { method: "POST", body, waits: true });

// Makes a function that runs `work`. Calls that come while it runs are served by one more run.
export function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}
