// Keeps parts of a page up to date. An element with `data-every` (seconds) is replaced by the element of the same id
// in a fresh copy of this page, or of the page that `data-from` names, for as long as the copy has the attribute too.

import { ask, parsed } from "./server.js";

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

async function follow(source) {
  for (let spent = 0, live; (live = regions(source)).length; ) {
    await sleep(Math.max(1000 * live[0].dataset.every, REST_FACTOR * spent));
    while (document.hidden) await sleep(500);
    const started = performance.now();
    const response = await ask(source || location.href);
    const copy = response && (await parsed(response));
    if (copy) for (const region of regions(source)) swap(region, copy.getElementById(region.id));
    spent = Math.max(performance.now() - started, 250);
  }
}

new Set([...document.querySelectorAll("[data-every]")].map((region) => region.dataset.from ?? "")).forEach(follow);
