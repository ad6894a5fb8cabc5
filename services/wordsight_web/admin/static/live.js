// Keeps parts of a page up to date. An element with `data-every` (seconds) is replaced by the element of the same id
// in a fresh copy of this page, or of the page that `data-from` names, for as long as the copy has the attribute too.
// A form with `data-into` is sent in the background and fills that element, so that its chosen file stays chosen.

const FOCUSABLE = "a, button, [tabindex]";
const REST_FACTOR = 4; // A slow page is asked for less often.

const regions = (source) =>
  [...document.querySelectorAll("[data-every]")].filter((region) => (region.dataset.from ?? "") === source);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const identity = (control) => control.closest("form")?.action ?? control.href ?? control.ariaLabel;

function swap(region, fresh) {
  const isSelected = !getSelection().isCollapsed && getSelection().containsNode(region, true);
  if (!fresh || isSelected || region.matches(":active") || fresh.isEqualNode(region)) return;
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const namesakes = (root) => [...root.querySelectorAll(FOCUSABLE)].filter((other) => identity(other) === identity(focused));
  const place = focused && namesakes(region).indexOf(focused);
  const offsets = [...region.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  region.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((table, index) => (table.scrollLeft = offsets[index] ?? 0));
  if (focused) namesakes(fresh)[place]?.focus({ preventScroll: true });
}

async function load(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (response?.redirected) return location.reload(); // The session has ended.
  const isUsable = options ? response?.headers.get("Content-Type")?.includes("html") : response?.ok;
  document.getElementById("stale").hidden = Boolean(isUsable);
  return isUsable && new DOMParser().parseFromString(await response.text(), "text/html");
}

async function follow(source) {
  for (let spent = 0, live; (live = regions(source)).length; ) {
    await sleep(Math.max(1000 * live[0].dataset.every, REST_FACTOR * spent));
    while (document.hidden) await sleep(500);
    const started = performance.now();
    const copy = await load(source || location.href);
    if (copy) for (const region of regions(source)) swap(region, copy.getElementById(region.id));
    spent = Math.max(performance.now() - started, 250);
  }
}

new Set([...document.querySelectorAll("[data-every]")].map((region) => region.dataset.from ?? "")).forEach(follow);

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.into) return;
  event.preventDefault();
  const copy = await load(form.action, { method: "post", body: new FormData(form) });
  form.ariaBusy = null;
  if (!copy) return;
  for (const id of ["problem", form.dataset.into]) {
    const fresh = copy.getElementById(id);
    if (fresh) document.getElementById(id).replaceWith(fresh);
  }
});
