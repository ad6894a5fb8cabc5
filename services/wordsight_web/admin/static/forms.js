// Small comforts for forms. Every form also works without them.

const each = (selector, action) => document.querySelectorAll(selector).forEach(action);

addEventListener("submit", (event) => {
  const form = event.target;
  const question = form.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else form.ariaBusy = "true";
});
addEventListener("pageshow", () => each("[aria-busy]", (form) => (form.ariaBusy = null)));

each("[data-submit]", (input) => input.addEventListener("change", () => input.files.length && input.form.requestSubmit()));

each("[data-as-in-search]", (input) =>
  input.form.addEventListener("submit", () => (input.value = document.querySelector("[role=search]").elements[input.name].value)),
);

each(".drop", (zone) => {
  for (const name of ["dragenter", "dragleave", "drop"]) {
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragenter"));
  }
});

each("[data-back]", (button) => {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
});

each("[data-copy]", (button) => {
  // A reload must show the list, not make a second key.
  history.replaceState(null, "", location.href);
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
});
