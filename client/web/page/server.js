// Sends requests to `rimlight web`. A failure throws an Error with the cause, and the HTTP `status` if there
// is one.

export const SIDES = ["raw", "result"];

const TIMEOUT_MS = 8000;

// With the option `signal: null`, the request has no timeout.
export async function ask(path, query = {}, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { headers, signal, ...options }).catch(
    () => Promise.reject(new Error("rimlight web does not answer; start it again")),
  );
  if (response.ok) return response;
  throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
}

export const askJson = async (...request) => (await ask(...request)).json();

// Returns null if no new frame came. Each side gets its pixels as `bytes`.
export async function askPicture(query) {
  const bytes = new Uint8Array(await (await ask("picture", query)).arrayBuffer());
  let at = bytes.indexOf(10) + 1;
  if (!at) return null;
  const picture = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  for (const side of SIDES.map((name) => picture[name]).filter(Boolean)) {
    side.bytes = bytes.subarray(at, (at += side.columns * side.rows * side.channels));
  }
  return picture;
}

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
