// Requests in the background. When one cannot be made, a notice says why, and the page stays as it is.

// Gives the response, or null. To a form, an error page is an answer too.
export async function ask(address, options = {}) {
  const response = await fetch(address, { redirect: "manual", ...options }).catch(() => null);
  const hasEnded = response?.type === "opaqueredirect";
  const isAnswer = response?.ok || (options.body && response?.headers.get("Content-Type")?.includes("html"));
  document.getElementById("ended").hidden = !hasEnded;
  document.getElementById("stale").hidden = Boolean(isAnswer || hasEnded);
  return isAnswer ? response : null;
}

export const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
